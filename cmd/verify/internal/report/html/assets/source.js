/**
 * Indentation is drawn at half its width, and the rest of a line that wraps hangs a little further in.
 * @param {HTMLElement} parent
 * @param {string} text
 */
function appendLine(parent, text) {
  const line = append(parent, "div", "line");
  const code = text.trimStart();
  const indentation = text.slice(0, text.length - code.length).replaceAll("\t", "    ");
  if (indentation) append(line, "span", "indentation", indentation);
  line.append(code);
  line.style.setProperty("--hang", `${Math.min(indentation.length / 2, 14) + 2}ch`);
  return line;
}

/** The source of every file that the trace names, one after another. The lines at fault are pinned. */
class SourcePanel {
  box = find("#source", HTMLElement);
  scroller = new Scroller(this.box);
  /** @type {Map<string, Map<number, HTMLElement>>} */
  files = new Map();

  /** @param {Trace} trace */
  constructor({ steps, explanation = [], sources = {} }) {
    const noted = explanation.flatMap((note) => note.at ?? []);
    const places = [...steps, ...noted]
      .flatMap(stackOf)
      .filter(({ file, source }) => source || Object.hasOwn(sources, file));
    const names = [...new Set(places.map((place) => place.file))];
    find("#source-name", HTMLElement).textContent = names.length === 1 ? names[0] : "Source";
    find("#source-pane", HTMLElement).hidden = names.length === 0;
    for (const file of names) {
      if (names.length > 1) append(this.box, "h3", "", file);
      /** @type {Map<number, string>} Without the file, the lines that the trace quotes are all there is. */
      const texts = new Map(
        Object.hasOwn(sources, file)
          ? sources[file]
              .trimEnd()
              .split("\n")
              .map((text, i) => [i + 1, text])
          : places.filter((place) => place.file === file).map((place) => [place.line, place.source ?? ""]),
      );
      /** @type {Map<number, HTMLElement>} */
      const lines = new Map();
      for (const [number, text] of [...texts].sort(([a], [b]) => a - b)) {
        const line = appendLine(this.box, text);
        line.dataset.line = String(number);
        if (names.length > 1) line.dataset.file = file.replace(/.*[/\\]/, "");
        lines.set(number, line);
      }
      this.files.set(file, lines);
    }
    // The check of a history has no line of its own, so the lines that its explanation quotes stand in.
    const marked = steps.filter((step) => isAtFault(step) && step.file);
    this.atFault = (marked.length > 0 ? marked : noted).flatMap((place) => this.lineAt(place) ?? []);
    for (const place of noted) this.lineAt(place)?.classList.add("noted");
    for (const line of this.atFault) line.classList.add("marked");
  }

  /** @param {Place} place */
  lineAt(place) {
    return this.files.get(place.file)?.get(place.line);
  }

  fit() {
    const first = [...new Set(this.atFault)].slice(0, 2);
    first.sort((a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1));
    this.scroller.pin(first);
    for (const line of first) this.scroller.reveal(line);
  }

  /**
   * @param {Place} place whose whole stack is marked
   * @param {Place} [chief] is the line of that stack to select
   */
  show(place, chief = place) {
    for (const old of this.box.querySelectorAll(".selected, .calling")) old.classList.remove("selected", "calling");
    for (const other of stackOf(place)) if (other !== chief) this.lineAt(other)?.classList.add("calling");
    const line = this.lineAt(chief);
    line?.classList.add("selected");
    const target = line ?? this.atFault[0];
    if (target) this.scroller.reveal(target);
  }
}
