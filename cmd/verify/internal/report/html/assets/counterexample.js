// The page of one counterexample: stepping by keyboard, pointer and address. The address's fragment holds the step, and
// then whatever else the reader chose: #7&hide=pe0&hide=pe1&view=porcupine.

class Viewer {
  selected = 0;
  porcupine = false;
  drawnAt = "";
  address = new Address((fragment) => this.follow(fragment));
  slider = find("#slider", HTMLInputElement);
  porcupineButton = document.querySelector("#toggle-history");

  /** @param {Trace} trace with at least one step */
  constructor(trace) {
    this.trace = trace;
    this.steps = trace.steps;
    this.marks = this.steps.flatMap((step, index) => (step.mark ? [index] : []));
    this.faults = this.marks.filter((index) => isAtFault(this.steps[index]));
    this.diagram = new Diagram(this.steps, (index) => this.select(index));
    this.source = new SourcePanel(trace);
    this.state = new StatePanel(trace);
    this.lanes = new LaneMenu(trace, () => this.redraw());
    this.listen();
    this.follow(location.hash.slice(1));
  }

  /** @param {string} fragment */
  follow(fragment) {
    const asked = new URLSearchParams(fragment);
    const number = Number.parseInt(fragment, 10);
    // The page opens at the first step at fault: for a race, while the other access has yet to come.
    this.selected = clamp(number >= 1 ? number - 1 : (this.faults[0] ?? Infinity), 0, this.steps.length - 1);
    this.lanes.hide(asked.getAll("hide").filter((lane) => lane !== laneOf(this.steps[this.selected])));
    this.setPorcupine(asked.get("view") === "porcupine");
    this.redraw();
  }

  /** @param {boolean} shown */
  setPorcupine(shown) {
    if (!this.porcupineButton) return;
    this.porcupine = shown;
    showPorcupine(shown);
  }

  get size() {
    return [this.diagram.box, this.source.box].map((box) => `${box.offsetWidth}x${box.offsetHeight}`).join();
  }

  redraw() {
    this.diagram.draw(this.lanes.shown, this.selected);
    this.source.fit();
    this.drawnAt = this.size;
    // Passing by the last step at fault brings both to their own places, if they are close enough.
    this.diagram.select(this.faults.at(-1) ?? this.selected);
    this.move(0);
  }

  /** @param {number} by so many of the steps that are shown */
  move(by) {
    const { shown } = this.diagram;
    this.select(shown[clamp(this.diagram.placeOf(this.selected) + by, 0, shown.length - 1)]);
  }

  /** @param {number} index of a step, whose lane is shown again if it was hidden */
  select(index) {
    const step = this.steps[index];
    if (!this.diagram.rows.has(index)) {
      this.lanes.hide(this.lanes.hidden.filter((lane) => lane !== laneOf(step)));
      this.diagram.draw(this.lanes.shown, index);
    }
    this.selected = index;
    this.slider.valueAsNumber = index + 1;
    find("#current", HTMLOutputElement).value =
      `Step ${index + 1} of ${this.steps.length} · ${step.agent}: ${step.text}`;
    this.state.show(index);
    this.source.show(step);
    this.diagram.select(index);
    const choices = new URLSearchParams(this.lanes.hidden.map((lane) => ["hide", lane]));
    if (this.porcupine) choices.set("view", "porcupine");
    this.address.show([index + 1, String(choices)].filter(Boolean).join("&"));
  }

  listen() {
    find("#previous", HTMLElement).addEventListener("click", () => this.move(-1));
    find("#next", HTMLElement).addEventListener("click", () => this.move(1));
    this.slider.addEventListener("input", () => {
      this.selected = this.slider.valueAsNumber - 1;
      this.move(0);
    });
    this.porcupineButton?.addEventListener("click", () => {
      this.setPorcupine(!this.porcupine);
      this.move(0);
    });
    find("header", HTMLElement)
      .querySelectorAll("li")
      .forEach((item, i) => {
        const { step = 0, at } = this.trace.explanation?.[i] ?? {};
        item.addEventListener("click", (event) => {
          if (!(event.target instanceof Element && event.target.closest("a")) || event.ctrlKey || event.metaKey) return;
          event.preventDefault();
          this.setPorcupine(false);
          this.select(this.steps[step - 1] ? step - 1 : this.selected);
          const clicked = [...item.querySelectorAll(".place")].findIndex((place) =>
            event.composedPath().includes(place),
          );
          if (at) this.source.show(at, stackOf(at)[clicked]);
        });
      });
    // A phone's toolbar changes the window's height as the page scrolls, which is no reason to move anything.
    addEventListener("resize", () => this.size !== this.drawnAt && this.redraw());
    document.addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || scrollsFocusedPanel(event.key)) return;
    const by = STRIDES.get(event.key);
    if (by) this.move(by);
    else if (event.key === "m")
      this.select(this.marks.find((i) => i > this.selected) ?? this.marks[0] ?? this.selected);
    else if (event.key === "t") switchTheme();
    else return;
    event.preventDefault();
  }
}

const STRIDES = new Map([
  ...["ArrowRight", "ArrowDown", "j"].map((key) => /** @type {const} */ ([key, 1])),
  ...["ArrowLeft", "ArrowUp", "k"].map((key) => /** @type {const} */ ([key, -1])),
  ["PageDown", 20],
  ["PageUp", -20],
  ["End", Infinity],
  ["Home", -Infinity],
]);

/**
 * Reports whether the browser would scroll the panel that has the focus, or the page if none has. Going up and down
 * the diagram is stepping, which scrolls it too.
 * @param {string} key
 */
function scrollsFocusedPanel(key) {
  const panel = document.activeElement?.closest(".panel, nav") ?? document.documentElement;
  if (/^Arrow(Left|Right)$/.test(key)) return panel.scrollWidth > panel.clientWidth;
  return /^(Arrow|Page|Home|End)/.test(key) && panel.id !== "diagram" && panel.scrollHeight > panel.clientHeight;
}

{
  /** @type {Trace} */
  const trace = JSON.parse(find("#trace", HTMLScriptElement).text);
  for (const step of trace.steps ?? []) step.compiled = trace.compiled;
  if (trace.steps?.length) new Viewer(trace);
}
