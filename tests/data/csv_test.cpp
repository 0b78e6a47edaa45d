#include "runtime/data/csv_writer.h"
#include "runtime/data/dataset.h"
#include "tests/data/support.h"

namespace settle::data::testing {
namespace {

Arrays load_csv(const std::string& text, const std::vector<InputSpec>& inputs = {{"x", {2}}, {"y", {}}}) {
  return load_dataset(Scratch().write("a.csv", text), inputs, {.type = RealType::F64}).train.arrays;
}

TEST_CASE("CSV as people save it gives the clean file's result") {
  for (const std::string text : {
           "x[0],x[1],y\n1.5,-2,1\n0.125,1234.5,0\n",
           "x[0],x[1],y\r\n1.5,-2,1\r\n0.125,1234.5,0",
           "x[0],x[1],y\r1.5,-2,1\r0.125,1234.5,0\r",
           "\ufeffx[0],x[1],y\n1.5,-2,1\n0.125,1234.5,0\n",
           "x[0];x[1];y\n1,5;-2;1\n0,125;1234,5;0\n",
           "sep=;\nx[0];x[1];y\n1.5;-2;1\n0.125;1234.5;0\n",
           "x[0]\tx[1]\ty\n1,5\t-2\t1\n0,125\t1234,5\t0\n",
           "\nx[0],x[1],y\n\n1.5,-2,1\n,,\n  \n0.125,1234.5,0\n\n",
           "Runs on the 5\" rig; y,,\ny\n,,\nx[0],x[1],y\n1.5,-2,1\n0.125,1234.5,0\n",
           "X[0], X [1] ,Y\n 1.5 ,\u22122,TRUE\n+1.25E-1,1234.5\u00a0,False\n",
           "\"x[0]\",\"x[1]\",\"y\"\n\"1,5\",\"-2\",\"1\"\n\"0,125\",\"1234,5\",\"0\"\n",
           ",y,note,x[1],x[0],\n0,1,\"a,\n\"\"b\"\"\",-2,1.5,\n1,0,caf\xe9,1234.5,.125\n",
           "x[0],x[1],y\n# the first run\n1.5,-2,1\n0.125,1234.5,0\n# end\n",
           "id,x[0],x[1],y\n#1,1.5,-2,1\n#2,0.125,1234.5,0\n",
           "# x[0],x[1],y\n1.5e+00,-2.0e+00,1.0e+00\n1.25e-01,1.2345e+03,0.0e+00\n",
       }) {
    CAPTURE(text);
    const Arrays arrays = load_csv(text);
    CHECK(arrays.at("x").values() == Values{1.5, -2, 0.125, 1234.5});
    CHECK(arrays.at("y").shape() == Shape{2});
    CHECK(arrays.at("y").values() == Values{1, 0});
  }
}

TEST_CASE("CSV columns give matrices and class labels") {
  CHECK(load_csv("m[1][0],\"m[0, 1]\",m[0],m[3]\n3,2,1,4\n", {{"m", {2, 2}}}).at("m").values() ==
        Values{1, 2, 3, 4});
  CHECK(load_csv("label\n2\n0\n", {{"label", {3}}}).at("label").values() == Values{0, 0, 1, 1, 0, 0});
  CHECK(load_csv("X,x\n1,2\n", {{"x", {}}, {"X", {}}}).at("x").values() == Values{2});
  CHECK(load_csv("y\n1.234\n", {{"y", {}}}).at("y").values() == Values{1.234});
  CHECK_REFUSED(load_csv("label\r\n\r\n2\r\n3\r\n", {{"label", {3}}}), "row 4: \"label\" is 3");
}

TEST_CASE("faulty or ambiguous CSV is refused with its row and cause") {
  const std::string header = "x[0],x[1],y\n";
  const std::vector<std::pair<std::string, const char*>> faults{
      {"", "a.csv: the file is empty"},
      {std::string("\xff\xfey\0", 4), "UTF-16"},
      {"1,2,3\n", "no header names the inputs"},
      {header, "no samples follow the header"},
      {"x[0],y\n1,2\n", "row 1: the header has no column x[1]"},
      {"x[1],x[2],y\n1,2,3\n",
       "\"x[2]\" is outside the input \"x\", whose shape is [2]; subscripts count from 0"},
      {"x[0],x[1],y,Y\n1,2,3,4\n", "columns 3 and 4 are both"},
      {"x,x[0],x[1],y\n1,2,3,4\n", "both with and without subscripts"},
      {header + "1,2,3\n\n1,,3\n", "row 4, column \"x[1]\": the value is missing"},
      {header + "1,2,NA\n", "row 2, column \"y\": \"NA\" is not a number"},
      {header + "1,2,--3\n", "is not a number"},
      {header + "1,2,5%\n", "is not a number"},
      {header + "1,2,nan\n", "is not a finite number"},
      {header + "1,2,1e999\n", "out of the range"},
      {"id,x[0],x[1],y\na,1,2,3\nb,1,2,3\nTotal:,2,4,6\n", "row 4 looks like a summary"},
      {"id,x[0],x[1],y\n#1,1,2,3\n#2,1,2\n", "row 3 starts with # as the samples do"},
      {"id,x[0],x[1],y\n1,1,2,3\n#2,1,2,999\n", "row 3 starts with #"},
      {header + "\"a\",1,2,3\n", "row name"},
      {header + "1,2\n", "row 2 has 2 cells, but the header has 3"},
      {header + "1,5,2,3\n", "row 2 has 4 cells"},
      {header + "1,2,\"1,234.5\"\n", "without thousands separators"},
      {header + "1,2,\"1,234\"\n", "row 2: the \",\" in \"1,234\" could mark decimals or thousands"},
      {"x[0];x[1];y\n1;2;1.234\n", "could mark decimals or thousands"},
      {"x[0];x[1];y\n1,5;2;3\n1;2;1.234\n", "but \"1,5\" in row 2 has a \",\""},
      {"x[0],x[1],y,note\n1,2,3,\"open\n4,5,6,lost\n", "row 2: a quotation mark is never closed"},
      {header + "1,2,\"3\"4\n", "row 2: a quotation mark is out of place"},
  };
  for (const auto& fault : faults) CHECK_REFUSED(load_csv(fault.first), fault.second);
}

TEST_CASE("written names stay text, and numbers stay numbers") {
  const std::vector<CsvCell> cells{"a,\"b\"", "=1+1", " @x", "-y", "", -0.1, {}, 60000.0};
  CHECK(format_csv_row(cells) == R"("a,""b""","'=1+1","' @x","'-y","",-0.1,,60000)"
                                 "\n");
}

}  // namespace
}  // namespace settle::data::testing
