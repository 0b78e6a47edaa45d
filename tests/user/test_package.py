"""The Debian package, and a project outside the tree that is built against it."""

import re
import shutil

from support import BUILD, SOURCE, UserTest

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(User C)
find_package(Settle REQUIRED)
settle_add_network(net net.ign --precision f64 LOAD weights.json)
add_executable(main main.c)
target_link_libraries(main PRIVATE net)
"""

PRINT_WEIGHT = """
#include <stdio.h>
#include "net.h"
int main(void) { printf("%g", net_stored[net_stored_w_offset]); }
"""


class PackageTest(UserTest):
    def test_the_embedding_examples_build_against_the_package_and_learn(self):
        # Compression would take most of the time.
        self.shell(
            "cpack", "--config", BUILD / "CPackConfig.cmake", "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=none"
        )
        (package,) = self.folder.glob("settle_*.deb")
        self.assertIn("libgomp1", self.shell("dpkg-deb", "--field", package, "Depends").stdout)
        self.shell("dpkg-deb", "--extract", package, "root")
        shutil.copytree(self.folder / "root/usr/share/doc/settle/examples/embedding", self.folder / "project")

        self.shell(
            "cmake",
            "-S",
            "project",
            "-B",
            "build",
            "-G",
            "Ninja",
            f"-DCMAKE_PREFIX_PATH={self.folder}/root/usr",
        )
        commands = self.shell("cmake", "--build", "build", "--verbose").stdout
        self.assertNotIn(str(SOURCE), commands)
        self.assertNotRegex(self.shell("ldd", "build/ahead_of_time").stdout, r"LLVM|libsettle|libstdc\+\+")
        for command in [["build/ahead_of_time"], ["build/just_in_time", "project/curve.ign"]]:
            error = re.search(r"root mean square error: (\S+)", self.shell(*command).stdout)[1]
            self.assertLess(float(error), 0.05)

    def test_an_installed_network_is_rebuilt_when_its_weights_change(self):
        self.shell("cmake", "--install", BUILD, "--prefix", "prefix")
        self.write("net.ign", "param w\nunit z\nrule z = w\n")
        self.write("main.c", PRINT_WEIGHT)
        self.write("CMakeLists.txt", PROJECT)
        self.shell("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={self.folder}/prefix")
        for weight in ["2.5", "-7"]:
            self.write("weights.json", f'{{"w": {weight}}}')
            self.shell("cmake", "--build", "build")
            self.assertEqual(self.shell("build/main").stdout, weight)
