"""What `settle compile` writes, linked into a C program and compared with the JIT."""

import json
import platform
import random
import re
import struct
import unittest
from array import array

from support import BUILD, CASES, SOURCE, UserTest

BATCH = 37
STRICT = ["-std=gnu11", "-O1", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/runtime/core", "-I."]
CHOSEN_CASES = ["belief_propagating", "convolution", "recurrent_backprop", "energy_predictive_coding"]
CURVE = SOURCE / "examples/embedding/curve.ign"


def flat(values):
    return [number for part in values for number in flat(part)] if isinstance(values, list) else [values]


def scaled(values, factor):
    return [scaled(part, factor) for part in values] if isinstance(values, list) else values * factor


class Job:
    """A kernel, the arrays that it is given, and those that the JIT made of them."""

    def __init__(self, name, kernel, options, given, expected, real):
        self.name, self.kernel, self.options = name, kernel, options
        self.given, self.expected, self.real = given | {"learn/batch_scale": 1 / BATCH}, expected, real
        self.symbol = f"{name}_{kernel}"


class NativeTest(UserTest):
    def case(self, name):
        """Its samples differ, so that they converge at different steps."""
        program = CASES / f"{name}.ign"
        values = json.loads((CASES / f"{name}.values.json").read_text())
        inputs = re.findall(r"^input (\w+)", program.read_text(), re.MULTILINE)
        parameters = re.findall(r"^param (\w+)", program.read_text(), re.MULTILINE)
        units = [key for key in values if key not in inputs + parameters]
        for key in inputs + units:
            values[key] = [scaled(values[key], 1 - sample / 50) for sample in range(BATCH)]
        options = [program, "--precision", "f64"]
        loaded = self.write("values.json", json.dumps(values))
        result = json.loads(self.settle("run", *options, "--load", loaded, "--json").stdout)
        expected = {f"unit/main/{key}": value for key, value in result["units"].items()}
        expected |= {f"gradient/{key}": value for key, value in result["gradient"].items()}
        expected["objective/main"] = result["objective"]
        given = {f"start/{key}" if key in units else key: value for key, value in values.items()}
        return Job(name, "gradient", [*options, "--start", ",".join(units)], given, expected, "d")

    def checkpoint(self, name):
        raw = (self.folder / name).read_bytes()
        end = 8 + struct.unpack_from("<Q", raw)[0]
        table = json.loads(raw[8:end])
        del table["__metadata__"]
        return {
            key: list(array("f", raw[end:][slice(*entry["data_offsets"])])) for key, entry in table.items()
        }

    def training_step(self):
        draw = random.Random(1).uniform
        weights = {name: [draw(-1, 1) for _ in range(16)] for name in "wbv"}
        samples = {name: [draw(-1, 1) for _ in range(BATCH)] for name in "xy"}
        files = ["--load", self.write("weights.json", json.dumps(weights))]
        files += ["--data", self.write("samples.json", json.dumps(samples)), "--save", "curve.safetensors"]
        self.settle("train", CURVE, *files, "--epochs", 1, "--batch", BATCH, "--no-shuffle")
        trained = self.checkpoint("curve.safetensors")
        self.assertGreater(abs(trained["v"][0] - weights["v"][0]), 1e-3)
        return Job("curve", "train", [CURVE], weights | samples, trained, "f")

    def stored_weights(self):
        """Follows training_step."""
        options = [CURVE, "--load", "curve.safetensors"]
        given = {"x": [sample / 10 for sample in range(BATCH)]}
        loaded = self.write("x.json", json.dumps(given))
        result = json.loads(self.settle("run", *options, "--load", loaded, "--json").stdout)
        return Job("stored", "relax", options, given, {"report/guess": result["reports"]["guess"]}, "f")

    def compile(self, job, *options):
        return self.settle("compile", *job.options, "--batch", BATCH, "--name", job.name, *options)

    def link(self, compiler, jobs, files, with_headers=True):
        lines = ['#include "settle_runtime.h"']
        for job in jobs:
            lines.append(
                f'#include "{job.name}.h"' if with_headers else f"extern const settle_kernel {job.symbol};"
            )
        calls = [
            f"KERNEL({job.symbol}, {job.symbol + '_use_defaults' if with_headers else 0})" for job in jobs
        ]
        self.write("kernels.h", "\n".join([*lines, f"#define KERNELS {' '.join(calls)}", ""]))
        driver = SOURCE / "tests/user/driver.c"
        self.shell(compiler, *STRICT, driver, *files, "-fopenmp", "-lm", "-Wl,-rpath,$ORIGIN", "-o", "driver")

    def drive(self, jobs, runner=(), exact=True):
        def path(job, name):
            return self.folder / job.symbol / name.replace("/", ".")

        for job in jobs:
            (self.folder / job.symbol).mkdir()
            for name, values in job.given.items():
                path(job, name).write_bytes(array(job.real, flat(values)).tobytes())
        self.shell(*runner, "./driver", BATCH)
        for job in jobs:
            tolerance = 0 if exact else {"d": 1e-9, "f": 1e-4}[job.real]
            for name, values in job.expected.items():
                with self.subTest(kernel=job.symbol, array=name):
                    got, expected = array(job.real, path(job, name).read_bytes()), flat(values)
                    error = sum(abs(one - other) for one, other in zip(got, expected, strict=True))
                    self.assertLessEqual(error, tolerance * sum(map(abs, expected)))

    def test_networks_in_each_form_share_a_program_and_give_the_bytes_of_the_jit(self):
        jobs = [*map(self.case, CHOSEN_CASES), self.training_step(), self.stored_weights()]
        files = [job.name + ending for job, ending in zip(jobs, [".o", ".a", ".so"] * 2, strict=True)]
        for job, file in zip(jobs, files, strict=True):
            self.compile(job, "-o", file)
            self.assertNotRegex(self.shell("nm", file).stdout, r" [UBbCc] ", "it imports or keeps something")
        self.link("gcc", jobs, [*files, BUILD / "runtime/libsettle_runtime.a"])
        self.assertNotRegex(self.shell("ldd", "driver").stdout, r"LLVM|libstdc\+\+")
        self.assertNotIn("llvm", self.shell("nm", "driver").stdout.lower())
        self.drive(jobs)

    @unittest.skipUnless(platform.machine() == "x86_64", "it needs a cross compiler")
    def test_aarch64_objects_run_under_qemu(self):
        jobs = [
            self.case("belief_propagating"),
            self.case("convolution"),
            self.training_step(),
            self.stored_weights(),
        ]
        for job in jobs:
            self.compile(job, "-o", f"{job.name}.o", "--target", "aarch64-linux-gnu")
        files = [f"{job.name}.o" for job in jobs]
        self.link("aarch64-linux-gnu-gcc", jobs, [*files, SOURCE / "runtime/core/run.c"])
        self.drive(jobs, ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"], exact=False)

    def test_c_source_compiles_without_warnings_and_matches_the_jit(self):
        jobs = [*map(self.case, [*CHOSEN_CASES, "log_likelihood", "tree"]), self.training_step()]
        files = [f"{job.name}.c" for job in jobs]
        for job, file in zip(jobs, files, strict=True):
            self.compile(job, "--emit", "c", "--kernel", job.kernel, "-o", file)
            words = " ".join((self.folder / file).read_text().replace("\n *", "").split())
            settings = re.findall(r"The program sets (\S+) to (\S+)\. ", words)
            job.given = {name: float(value) for name, value in settings} | job.given
        self.shell("clang-19", *STRICT, "-std=c99", "-pedantic", "-fsyntax-only", *files)
        self.link("gcc", jobs, [*files, BUILD / "runtime/libsettle_runtime.a"], with_headers=False)
        self.drive(jobs, exact=False)

    def test_a_kernel_does_not_depend_on_those_compiled_before_it(self):
        def instructions(*options):
            self.settle(
                "compile", SOURCE / "examples/propagation/recurrent_backprop.ign", "-o", "net.o", *options
            )
            listing = self.shell(
                "objdump", "--disassemble", "--no-show-raw-insn", "--no-addresses", "net.o"
            ).stdout
            functions = re.findall(r"^<net_train.*?\n\n", listing + "\n", re.MULTILINE | re.DOTALL)
            self.assertTrue(functions)
            return re.sub(r"#.*|<.*>|.*(nop|xchg).*", "", "".join(functions)).split()

        self.assertTrue(instructions() == instructions("--kernel", "train"))

    def test_bad_requests_are_refused(self):
        for options, message in [
            (["-o", "net.o", "--start", "x"], "'x' is not a unit"),
            (["-o", "net.o", "--start", "zz"], "did you mean 'z'"),
            (["-o", "net.dll"], "must end in .o, .a or .so"),
            (["--emit", "c", "--load", "weights.json"], "--emit takes no --load"),
        ]:
            self.assertIn(message, self.settle("compile", CURVE, *options, status=1).stderr)


class DumpTest(UserTest):
    def test_each_stage_is_repeatable_opens_with_a_count_and_names_source_lines(self):
        lines = CURVE.read_text().splitlines()
        expected = next(number for number, line in enumerate(lines, 1) if line.startswith("let expected"))
        counts = set()
        for stage in ["ir", "loops", "llvm", "asm", "c"]:
            with self.subTest(stage):
                text = self.settle("compile", CURVE, "--emit", stage).stdout
                self.assertEqual(text, self.settle("compile", CURVE, "--emit", stage, "--threads", 2).stdout)
                counts.add(re.match(r"\S+ (\d+) operations in a call", text)[1])
                self.assertRegex(text, rf"line (\d+, )*{expected}\b")
        self.assertEqual(len(counts), 1)

    def test_llvm_and_assembly_are_fit_for_other_tools(self):
        for stage, file in [("llvm", "curve.ll"), ("asm", "curve.s")]:
            self.settle("compile", CURVE, "--emit", stage, "--kernel", "relax", "-o", file)
            self.shell("clang-19", "-c", file)
            self.assertIn("curve_relax", self.shell("nm", "--extern-only", "curve.o").stdout)

    def test_rewrites_account_for_the_count(self):
        def rewrites(*options):
            done = self.settle(
                "compile", SOURCE / "examples/rectifier.ign", "--emit", "ir", "--rewrites", *options
            )
            return re.findall(r"^(\w+) +(\d+) +(\d+)", done.stderr, re.MULTILINE), done.stdout.split()[1]

        rows, count = rewrites()
        self.assertEqual([row[2] for row in rows], [row[1] for row in rows[1:]] + [count])
        best = max(rows, key=lambda row: int(row[1]) - int(row[2]))[0]
        rows_without, count_without = rewrites("--disable", best)
        self.assertNotIn(best, [row[0] for row in rows_without])
        self.assertGreater(int(count_without), int(count))
