"""Follows docs/tutorial.md: saves its files, runs its commands, and looks for the output that it shows."""

import re

from support import BUILD, SOURCE, UserTest

BLOCK = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


class TutorialTest(UserTest):
    def test_the_tutorial_does_what_it_says(self):
        # As if Settle were installed.
        self.environment |= {"CPATH": str(SOURCE / "runtime/core"), "LIBRARY_PATH": str(BUILD / "runtime")}
        text = (SOURCE / "docs/tutorial.md").read_text()
        blocks = BLOCK.findall(text)
        self.assertEqual(2 * len(blocks), text.count("```"))
        printed = ""
        for before, language, body in blocks:
            if language == "sh":
                printed = self.shell("bash", "-euo", "pipefail", "-c", body).stdout
            elif language == "text":
                for line in body.splitlines():
                    self.assertRegex(printed, ".*".join(map(re.escape, line.strip().split("…"))))
            else:
                self.write(re.search(r"`([^`]+)`:$", before)[1], body)
