"""The panel in a real Chromium."""

import base64

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


class Panel:
    def __init__(self, browser, address, size=(1366, 768), **options):
        self.page = page = browser.new_page(viewport={"width": size[0], "height": size[1]}, **options)
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda line: "Security" in line.text and self.faults.append(line.text))
        page.goto(address)
        expect(page.locator("#offline")).to_be_hidden()

    def __call__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def control(self, name):
        return self(f'[data-control="{name}"]')

    def type_into(self, selector, text):
        self(selector).fill(text)
        self(selector).press("Enter")

    def dialog_has_closed(self):
        """Chromium tells the page so with its next frame."""
        expect(self("dialog[open]")).to_have_count(0)
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def drop(self, name, content):
        code = """([name, encoded]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0))], name));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }"""
        self.page.evaluate(code, [name, base64.b64encode(content).decode()])

    def knows(self, expression):
        """Of the page's `store`."""
        return self.page.evaluate(f"import('./store.js').then(({{ store }}) => {expression})")

    def notes(self, part):
        numbers = self.knows(f"[...store.song.notes.{part}]")
        return [tuple(numbers[at : at + 4]) for at in range(0, len(numbers), 4)]

    def chord(self, bar):
        return self(f'#chords [data-bar="{bar}"]')

    def point_in(self, bar):
        box = self.chord(bar).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + 150

    def select(self, first, last):
        self.page.mouse.move(*self.point_in(first))
        self.page.mouse.down()
        self.page.mouse.move(*self.point_in(last), steps=3)
        self.page.mouse.up()

    def download(self, kind, part="All"):
        self.button("Export").click()
        self("#export-part").select_option(label=part)
        with self.page.expect_download() as started:
            self.button(f"Download {kind}").click()
        return started.value
