"""--format html, in one headless Chromium for all the tests."""

import itertools
import os
import shutil

import pytest
import traces

webdriver = pytest.importorskip("selenium.webdriver")

OFFLINE_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in OFFLINE_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.implicitly_wait(60)
        yield driver


class Page:
    def __init__(self, browser):
        self.browser = browser

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map((it) => {expression})"
        return self.browser.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def boxes(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")

    def click(self, selector, text):
        index = self.texts(selector).index(text)
        self.browser.find_elements("css selector", selector)[index].click()

    def follow(self, selector, text, until):
        """A change of address takes effect in a later task, which finding an element waits for."""
        self.click(selector, text)
        self.browser.find_element("css selector", until)
        self.check()

    def resize(self, width):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def check(self):
        """What must hold of every page. A script's error or a refused load is logged."""
        assert self.browser.get_log("browser") == []
        [markup] = self.each("main", "it.innerHTML")
        assert not [
            word for word in ("NaN%", '"NaN', "MNaN", "undefined", "Infinity") if word in markup
        ]
        for width in (380, 1200):
            self.resize(width)
            assert self.each("html", "it.scrollWidth - it.clientWidth") == [0]


@pytest.fixture
def visit(analyze, browser, tmp_path):
    numbers = itertools.count()

    def open_report(*arguments, **options):
        path = tmp_path / f"{next(numbers)}.html"
        analyze(*arguments, "-o", path, **options)
        browser.get(path.as_uri())
        page = Page(browser)
        page.check()
        return page

    return open_report


def test_the_verdict_leads_and_the_waterfall_joins_up(visit, analyze):
    page = visit(*traces.pair("precise-math"), "--fail-if-slower=5", status=1)
    assert analyze(*traces.pair("precise-math")).startswith(page.texts("main > * > h1")[0] + ": ")
    assert page.texts(".gate .tripped") == ["tripped"]
    assert page.texts(".waterfall .number") == ["9.34 ms", "+6.74 ms", "16.1 ms"]
    a, cause, b = page.boxes(".waterfall .bar:not(.joint)")
    assert (cause["left"], cause["right"]) == pytest.approx((a["right"], b["right"]), abs=1)
    assert b["width"] / a["width"] == pytest.approx(1.72, abs=0.01)
    assert "precise_math.cu:25" in page.texts(".account .chip")
    assert page.texts(".line:has(.tag)") == ["precise_math.cu:25precise-math"]
    assert page.texts(".mix tbody tr:last-child .number") == ["16.7 billion", "34.9 billion"]
    assert page.texts(".kernels .footnote")[0].startswith("Probed: 1 of 1 kernel, with 100% ")
    assert len(page.boxes(".launches .dot")) == 20


def test_experiments_have_a_table_and_their_alarms(visit, tmp_path):
    times = "original { duration_ns: 1000 } control { duration_ns: 1000 }"
    edit = f"edit {{ kind: EDIT_KIND_ROOT file: {traces.quoted(b'<b>.cu')} line: 7 }}"
    outputs = "outputs { values: 8 changed: 4 new_zeros: 4 }"
    replay = f"replay {{ function_id: 1 {times} variant {{ {edit} duration_ns: 600 {outputs} }} }}"
    text = traces.made_up([b"k"], [replay]).replace("MODE_AUTO", "MODE_REPLAY")
    page = visit(traces.write(tmp_path / "made-up.pb", text))
    row = ["fast root at <b>.cu:7", "600 ns", "-40%", "4", "ZEROS", "ZEROS"]
    assert page.texts("article td") == row
    assert page.texts("article .warnings li") == [f"4 outputs become ZERO with {row[0]}"]


def test_a_gain_steps_down_and_a_picked_kernel_shows_every_line(visit):
    page = visit(*reversed(traces.pair("precise-math")), "--kernel=Gravity")
    assert len(page.texts(".line")) > 6
    assert page.texts(".waterfall .number.faster") == ["-6.74 ms"]


def test_both_builds_are_marked_on_the_occupancy_curve(visit):
    page = visit(*traces.pair("occupancy"))
    assert page.texts(".occupancy .marker") == ["a: 32 registers", "b: 56 registers"]
    on_curve = """it.closest("svg").querySelector(".trace").isPointInStroke(new DOMPoint(
        it.getBBox().x + it.getBBox().width / 2, it.getBBox().y + it.getBBox().height / 2))"""
    assert page.each(".occupancy .marker", on_curve) == [True, True]
    # b's values were not checked.
    assert set(page.each(".denormals .marker", "it.textContent[0]")) == {"a"}


def test_limits_are_drawn_against_the_peak(visit, report):
    page = visit(*traces.pair("precise-math"))
    row = page.texts(".limits tbody .label").index("FP32") + 1
    cells = f".limits tbody tr:nth-child({row})"
    kernel = report(*traces.pair("precise-math"))["kernels"][0]
    shares = [kernel[side]["throughput"]["fp32"]["share"] for side in "ab"]
    tracks, bars = page.boxes(f"{cells} .track"), page.boxes(f"{cells} .bar")
    drawn = [bar["width"] / track["width"] for bar, track in zip(bars, tracks, strict=True)]
    assert drawn == pytest.approx(shares, abs=0.03)
    assert page.texts(f"{cells} .number")[0].endswith(f"TFLOP/s {shares[0]:.0%}")
    assert "FP64" not in page.texts(".limits tbody .label")


def test_warps_time_is_drawn_by_state_and_by_line(visit, sides):
    def only_b_sampled(side):
        text = traces.sample_text("precise-math", side)
        samples = {"selected": 100, "barrier": 900} if side == "b" else {}
        return [traces.with_made_up_samples(text, samples)]

    page = visit(*sides(only_b_sampled))
    assert page.texts(".time tbody .label")[:2] == ["running", "at barriers"]
    assert page.texts(".time tbody .number") == ["?", "134 µs", "?", "1.21 ms", "?", "1.34 ms"]
    assert page.texts(".timed-line .muted") == ["barrier"]
    running, waiting, _ = page.boxes(".time .bar")
    assert waiting["width"] / running["width"] == pytest.approx(9, rel=0.05)


def test_one_trace_shows_when_subnormals_began(visit):
    page = visit(traces.pair("ftz")[1])
    assert page.texts("h1")[0].startswith("A step takes 3.08 ms; GPU work took ")
    assert page.texts(".waterfall") == []
    assert "Worth a look" in page.texts(".account .badge")
    clean, *later = page.boxes(".denormals .marker")
    assert [box["top"] < clean["top"] for box in later] == [True]


def test_unknown_is_not_drawn(visit, codeless, untimed):
    page = visit(*codeless)
    assert page.texts(".kernels tbody tr:last-child td")[-5:] == ["?", "?", "1", "?", "?"]
    assert len(page.texts(".panel .blank")) == 6
    page.click(".kernels td button", "unfinished")
    page.check()
    assert page.texts(".panel svg, .panel .bar") == []
    assert visit(*untimed).texts(".parts, .waterfall, .launches svg") == []


def test_a_suite_sorts_and_opens_its_tests(visit, suite):
    page = visit(*suite, "--fail-if-slower=5", status=1)
    assert page.texts(".gate .badge") == ["tripped by 2 tests"]
    assert page.texts(".tests .badge") == ["slower", "slower", "only in b", "only in a", "same"]
    page.click(".tests th button", "Test")
    assert page.texts(".tests a") == ["atomics", "ftz", "precise-math", "spills", "sqrt-same"]
    for _ in ("descending", "ascending"):
        page.click(".tests th button", "GPU work in a")
        assert page.texts(".tests a")[-1] == "ftz"
    page.follow(".tests a", "ftz", until="nav")
    assert set(page.texts("main .side-mark")) == {"b"}
    page.follow("nav a", "All tests", until=".tests")
    assert page.texts(".tests a")[-1] == "ftz"


def test_ranks_are_told_apart(visit, ranks):
    assert set(visit(*ranks).texts(".kernels .name.muted span")) == {"job (rank 0)", "job (rank 1)"}


@pytest.mark.parametrize("inputs", [traces.pair("host-only"), traces.PERF_STAT])
def test_programs_without_gpu_work(visit, inputs):
    page = visit(*inputs)
    assert page.texts(".waterfall .total") == ["ahost", "bhost"]
    assert "CPU time" in page.texts("td")
    assert "Kernels" not in page.texts("h2")


def test_thousands_of_kernels_are_drawn_a_page_at_a_time(visit, sides):
    names = [f"kernel{n}".encode() for n in range(1, 5001)]
    events = [traces.launch(n, 10**9 + 10**5 * n, 1000 + n) for n in range(1, 5001)]
    page = visit(sides(lambda _: [traces.made_up(names, events)])[0])
    assert page.each("body", "it.querySelectorAll('*').length")[0] < 1000
    assert page.texts(".kernels td button")[0] == "kernel5000"
    assert page.texts(".kernels .footnote")[0].startswith("All kernels: 17.5 ms. ")
    page.click(".kernels th button", "Kernel")
    page.click(".tools button", "Next")
    assert page.texts(".kernels td button")[0] == "kernel16"
    page.browser.find_element("css selector", ".tools input").send_keys("KERNEL4321")
    page.click(".kernels td button", "kernel4321")
    assert page.texts(".kernel-detail h3") == ["kernel4321"]


def test_it_follows_the_systems_theme_until_switched(visit):
    page = visit(*traces.pair("host-only"))

    def is_dark_under(scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        [colour] = page.each("body", "getComputedStyle(it).backgroundColor")
        return int(colour[4:].split(",")[0]) < 128

    assert [is_dark_under("dark"), is_dark_under("light")] == [True, False]
    page.click("header button", "Light / dark")
    assert is_dark_under("light")


def test_hostile_texts_stay_text(visit, hostile):
    paths, shown = hostile
    page = visit(*paths, "--fail-if-slower=5", status=1)
    page.follow(".tests a", shown, until="nav")
    assert page.texts("nav strong") == [shown]
    assert shown in page.texts(".kernel-detail h3 code, .full-name span")
    assert shown in page.each(".chip", "it.title")
    assert page.texts("body script, img, #owned") == []
    assert page.browser.title.endswith("fpprobe")

    page.browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    page.browser.refresh()
    page.browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert page.each("body *", "it.localName") == ["pre", "script", "script"]
    assert "slower than a" in page.texts("pre")[0]


def test_the_policy_stops_what_was_not_built_in(analyze, browser, tmp_path):
    path = tmp_path / "edited.html"
    html = analyze(*traces.pair("host-only"), "--format=html")
    path.write_text(html.replace("<body>", '<body><script>document.title = "ran"</script>'))
    browser.get(path.as_uri())
    assert browser.title != "ran"
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


def test_the_tree_by_caller_opens_on_the_change_and_folds(visit, tmp_path):
    texts = [b"run.py", b"step", b"<i>head</i>", b"aten::mul"]
    names = [f"name {{ id: {n} text: {traces.quoted(text)} }}" for n, text in enumerate(texts, 1)]
    frame = "python_frame {{ file_name_id: 1 function_name_id: {} line: {} }}".format
    sites = [
        f"call_site {{ id: 1 {frame(2, 3)} operator_name_id: 4 }}",
        f"call_site {{ id: 2 {frame(3, 9)} {frame(2, 4)} operator_name_id: 4 }}",
        "origin_samples { origin_id: [1, 2] site_id: [1, 2] }",
    ]

    def side(name, head_ns):
        launches = [
            f"launches {{ config_id: [1, 2] origin_id: [1, 2] duration_ns: [1000000, {head_ns}]"
            f" start_delta_ns: [{10**9 + 10**7 * step}, 1000000] }}"
            for step in range(1, 4)
        ]
        return traces.write(tmp_path / name, traces.made_up([b"j", b"k"], names + sites + launches))

    page = visit(side("a.pb", 10**6), side("b.pb", 3 * 10**6))
    assert page.texts(".callers code") == ["step", "<i>head</i>", "line 9: mul", "line 3: mul"]
    assert page.texts(".callers tbody tr:nth-child(2) .number") == [
        "3",
        "3.00 ms",
        "9.00 ms",
        "+6.00 ms",
    ]
    page.click(".callers button", "<i>head</i>")
    assert page.texts(".callers code") == ["step", "<i>head</i>", "line 3: mul"]
    page.check()
