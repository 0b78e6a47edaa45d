// A module that `settle train` loads only under an MPI launcher, so that no other run pays for MPI's start.
#include <mpi.h>

#include <algorithm>
#include <climits>
#include <exception>

#include "runtime/train/team.h"

namespace {

// MPI's default handler ends the whole job on any error.
class MpiTeam final : public settle::train::Team {
 public:
  MpiTeam() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &local_size_);
    MPI_Comm_free(&machine);
  }

  // A rank that fails alone would wait here for ever. If it just exits, the launcher ends the others.
  ~MpiTeam() override {
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  int local_size() const override { return local_size_; }

  void sum(settle::data::Tensor& values) override {
    const bool single = values.type() == settle::data::RealType::F32;
    for (int64_t first = 0; first < values.size(); first += INT_MAX) {
      MPI_Allreduce(MPI_IN_PLACE, static_cast<char*>(values.data()) + first * element_bytes(values.type()),
                    static_cast<int>(std::min<int64_t>(values.size() - first, INT_MAX)),
                    single ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
  }

  void gather(const void* own, void* all, size_t bytes) override {
    const auto count = static_cast<int>(bytes);
    MPI_Allgather(own, count, MPI_BYTE, all, count, MPI_BYTE, MPI_COMM_WORLD);
  }

 private:
  int rank_ = 0;
  int size_ = 1;
  int local_size_ = 1;
};

}  // namespace

extern "C" settle::train::Team* settle_join_mpi_team() { return new MpiTeam; }
