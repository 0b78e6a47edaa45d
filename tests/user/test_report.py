"""The page that --report writes, as headless Chromium draws it."""

import html
import json
import re

from support import CASES, SOURCE, UserTest

RECTIFIER = [SOURCE / "examples/rectifier.ign", "-D", "pixels=16", "-D", "hidden=6", "-D", "classes=4"]
ALWAYS = {"network", "equations", "code"}

# Opens each tab, as a chart is drawn only once it is seen, and counts the canvases that stay blank.
PROBE = """<script>
let blank = 0;
const isBlank = (canvas) => !canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
for (const panel of document.querySelectorAll(".panel")) panel.hidden = false;
for (const chart of Object.values(Chart.instances)) chart.resize();
document.body.dataset.blank = [...document.querySelectorAll("canvas")].filter(isBlank).length;
</script></body>"""


class Page:
    def __init__(self, dom, log):
        # The page's policy forbids every request, so an attempt at one is an error on the console.
        self.console = [line for line in log.splitlines() if ":CONSOLE" in line]
        self.blank = re.findall(r'<body data-blank="(\d+)"', dom)
        self.data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', dom, re.DOTALL)[1])
        self.body = dom[dom.index("<header>") : dom.index('<script id="data"')]
        self.sections = dict(re.findall(r'<section id="(\w+)">(.*?)</section>', self.body, re.DOTALL))
        self.text = html.unescape(re.sub(r"<[^>]*>", "", self.body))


class ReportTest(UserTest):
    def browse(self, extra=""):
        start, _, end = (self.folder / "page.html").read_text().rpartition("</body>")
        self.write("probed.html", start + extra + PROBE + end)
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--enable-logging=stderr",
            "--user-data-dir=browser",
        ]
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        done = self.shell(
            "chromium", *options, *offline, "--dump-dom", (self.folder / "probed.html").as_uri()
        )
        return Page(done.stdout, done.stderr)

    def report(self, *words, status=0):
        printed = self.settle(*words, "--json", "--report", "page.html", status=status).stdout
        page = self.browse()
        self.assertEqual(page.console, [])
        self.assertEqual(page.blank, ["0"])
        self.assertNotIn("katex-error", page.body)
        return page, [json.loads(line) for line in printed.splitlines()]

    def test_train_shows_its_own_figures_and_trains_as_without_a_page(self):
        command = ["train", *RECTIFIER, "--data", "stripes", "--epochs", 5, "--batch", 4]
        page, lines = self.report(*command, "--save", "with")
        self.assertEqual(set(page.sections), ALWAYS | {"learning", "weights", "reconstructions", "settling"})
        curves = {(curve["chart"], curve["name"]): curve["points"] for curve in page.data["learning"]}
        self.assertEqual(
            curves["accuracy", "test"], [[line["epoch"], line["accuracy"]] for line in lines[:-1]]
        )
        self.assertEqual(curves["objective of toward", "mean"][-1][0], 5)
        fields = page.data["weights"][0]
        self.assertEqual([fields[key] for key in ["name", "height", "width", "total"]], ["W1", 4, 4, 6])

        wiring = page.data["phases"][0]["wiring"]
        names = [node["name"] for node in wiring["nodes"]]
        links = {(names[first], names[second]): link for (first, second), link in wiring["links"]}
        self.assertEqual(links["image", "A ⇄ B"], {"forward": True, "backward": False, "parameters": []})
        self.assertEqual(links["A ⇄ B", "C ⇄ D"], {"forward": True, "backward": True, "parameters": ["W1"]})
        for part in [
            "Chris Pettitt",
            "Chart.js Contributors",
            "Khan Academy",
            "Lea Verou",
            "const settle_kernel",
        ]:
            self.assertIn(part.lower(), page.text.lower())

        self.settle(*command, "--save", "without")
        self.assertEqual((self.folder / "with").read_bytes(), (self.folder / "without").read_bytes())

    def test_run_traces_end_at_the_fixed_point_and_images_are_the_right_way_round(self):
        program = """input image[16]
                     param W[16, 2]
                     unit h[2]
                     rule h[j] = h[j] / 2 + sum(i: W[i, j] * image[i])"""
        values = {"image": [1] * 16, "W": [[int(pixel == 1), -(pixel == 4)] for pixel in range(16)]}
        files = [self.write("net.ign", program), "--load", self.write("values.json", json.dumps(values))]
        page, (result,) = self.report("run", *files, "--solver", "damped")
        settling = page.data["phases"][0]["settling"]
        (trace,) = settling["traces"]
        self.assertEqual(settling["steps"], list(range(1, result["steps"] + 1)))
        self.assertEqual([values[:2] for _, values in trace["values"]], [[1, 1.5], [-1, -1.5]])
        self.assertEqual([values[-1] for _, values in trace["values"]], result["units"]["h"])
        self.assertEqual(trace["residuals"], sorted(set(trace["residuals"]), reverse=True))
        lit = [
            [(pixel, level) for pixel, level in enumerate(tile) if level]
            for tile in page.data["weights"][0]["tiles"]
        ]
        self.assertEqual(lit, [[(1, 99)], [(4, -99)]])

    def test_check_plots_each_probe(self):
        files = [CASES / "convolution.ign", "--load", CASES / "convolution.values.json"]
        page, _ = self.report("check", *files, "--precision", "f64")
        scatters = page.data["verdicts"]["scatters"]
        self.assertEqual([scatter["name"] for scatter in scatters], ["K in main", "W in main"])
        self.assertEqual(page.sections["checks"].count("<canvas"), 2)
        self.assertEqual(len(scatters[0]["decided"]), 18)
        for difference, derived in scatters[0]["decided"]:
            self.assertAlmostEqual(difference, derived, places=5)

    def test_training_that_diverges_has_a_page_that_says_so(self):
        program = """input image[16]
                     param w ~ uniform(1e30, 2e30)
                     unit z
                     rule z = w * z + sum(i: image[i])
                     error z^2
                     solve damped(steps = 9)
                     learn minimize main with sgd(lr = 1)"""
        page, (line,) = self.report("train", self.write("net.ign", program), "--data", "stripes", status=2)
        self.assertIn(line["error"], page.text)
        self.assertIn("settling", page.sections)

    def test_text_from_a_program_stays_text(self):
        comment = "# </script><!-- <script>console.error(1)</script> <b>&amp;</b> SETTLE_REPORT_DATA @STYLES@ \\u003c"
        program = f"{comment}\nunit θ_1\nunit __proto__\nrule θ_1 = __proto__\nsolve damped(tol = 1e-12)\n"
        name = self.write("<b>&\"'.ign", program)
        page, _ = self.report("derive", name)
        self.assertEqual(set(page.sections), ALWAYS)
        self.assertNotIn("<b>", page.body)
        for part in [name, comment, "θ_1", "finer than this precision"]:
            self.assertIn(part, page.text)

    def test_a_request_or_an_error_would_be_noticed(self):
        self.settle("derive", *RECTIFIER, "--report", "page.html")
        console = "\n".join(self.browse('<img src="other.png"><script>undefinedName()</script>').console)
        self.assertIn("other.png", console)
        self.assertIn("undefinedName", console)

    def test_a_bad_path_is_refused_before_any_work(self):
        for path, message in [("net.ign", "must end in .html"), ("absent/page.html", "No such file")]:
            done = self.settle("train", *RECTIFIER, "--data", "stripes", "--report", path, status=1)
            self.assertIn(message, done.stderr)
            self.assertEqual(done.stdout, "")
