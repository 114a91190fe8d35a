// The sequence diagram: a row for each step, a lane for each thread, and one for each rank's or block's memory that
// transfers and copies reach. If the lanes fit, a step's text stands beside its dot. If not, the diagram is packed:
// the lanes are narrow, and scroll between a column of numbers and a column of texts.

/** @typedef {{x: number, y: number}} Point */

// Lengths in pixels. A lane's pitch is its width.
const GUTTER = 48;
const LEAST_PITCH = 76;
const MOST_PITCH = 200;
const LEAST_PACKED_PITCH = 16;
const MOST_PACKED_PITCH = 40;
const LEAST_UNPACKED_WIDTH = 560;

// A recorded history may have more steps than a browser can lay out. Then only those near the selected one are drawn.
const MOST_DRAWN = 2000;

/**
 * @param {Element} parent
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @returns {SVGElement}
 */
function draw(parent, tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return parent.appendChild(element);
}

class Diagram {
  box = find("#diagram", HTMLElement);
  scroller = new Scroller(this.box);
  /** @type {Map<number, HTMLElement>} The row of each step that is drawn. */
  rows = new Map();
  /** @type {number[]} The steps whose lanes are shown. */
  shown = [];
  /** @type {Map<number, Point>} */
  points = new Map();
  /** @type {{transfer: Transfer, element: SVGElement}[]} */
  arrows = [];
  textWidth = 0;

  /**
   * @param {Step[]} steps
   * @param {(index: number) => void} onSelect
   */
  constructor(steps, onSelect) {
    this.steps = steps;
    this.onSelect = onSelect;
  }

  /**
   * Draws the diagram afresh, to fit its panel.
   * @param {string[]} lanes to show
   * @param {number} selected
   */
  draw(lanes, selected) {
    const { scrollTop, scrollLeft } = this.box;
    const room = this.box.clientWidth - GUTTER;
    const packed = room < LEAST_UNPACKED_WIDTH || room < lanes.length * LEAST_PITCH;
    const pitch = packed
      ? clamp((room * 0.4) / lanes.length, LEAST_PACKED_PITCH, MOST_PACKED_PITCH)
      : clamp((room - 160) / lanes.length, LEAST_PITCH, MOST_PITCH);
    this.textWidth = packed ? Math.max(room - lanes.length * pitch, Math.min(room * 0.55, 380)) : 0;
    const width = GUTTER + Math.max(room, lanes.length * pitch + this.textWidth);
    const columns = new Map(lanes.map((lane, i) => [lane, GUTTER + (i + 0.5) * pitch]));

    const sheet = document.createElement("div");
    sheet.className = packed ? "sheet packed" : "sheet";
    sheet.style.cssText = `width: ${width}px; --gutter: ${GUTTER}px; --pitch: ${pitch}px; --text: ${this.textWidth}px`;
    const head = this.drawHead(sheet, lanes, packed);
    this.shown = this.steps.flatMap((step, index) => (columns.has(laneOf(step)) ? [index] : []));
    const start = clamp(this.placeOf(selected) - MOST_DRAWN / 2, 0, this.shown.length - MOST_DRAWN);
    const drawn = this.shown.filter((index, i) => (i >= start && i < start + MOST_DRAWN) || this.steps[index].mark);
    this.drawRows(sheet, new Set(drawn), columns, packed ? undefined : width);
    this.box.replaceChildren(sheet);

    this.points.clear();
    for (const [index, row] of this.rows) {
      this.points.set(index, {
        x: columns.get(laneOf(this.steps[index])) ?? 0,
        y: row.offsetTop + row.offsetHeight / 2,
      });
    }
    this.drawLines(sheet, columns);
    const marked = [...this.rows].filter(([index]) => isAtFault(this.steps[index])).map(([, row]) => row);
    this.scroller.pin(marked, heightOf([head]));
    this.box.scrollTo(scrollLeft, scrollTop);
  }

  /**
   * Returns the position in `shown` of a step, or of the last before it if it is hidden.
   * @param {number} index
   */
  placeOf(index) {
    return this.shown.findLastIndex((shown) => shown <= index);
  }

  /**
   * @param {HTMLElement} sheet
   * @param {string[]} lanes
   * @param {boolean} packed
   */
  drawHead(sheet, lanes, packed) {
    const head = append(sheet, "div", "head");
    append(head, "span", "number");
    for (const lane of lanes) {
      const name = append(append(head, "div", isMemory(lane) ? "lane memory" : "lane"), "span");
      name.title = lane;
      // A name breaks after its rank.
      const [rank, rest = ""] = lane.split(/(?<=^pe\d+)(?=\.)/);
      name.append(rank, document.createElement("wbr"), rest);
    }
    if (packed) append(head, "span", "label");
    return head;
  }

  /**
   * @param {HTMLElement} sheet
   * @param {Set<number>} drawn
   * @param {Map<string, number>} columns
   * @param {number | undefined} width within which a text stands beside its dot, unless the diagram is packed
   */
  drawRows(sheet, drawn, columns, width) {
    this.rows.clear();
    let leftOut = 0;
    const noteGap = () => {
      if (leftOut > 0) append(append(sheet, "div", "gap"), "span", "", `… ${leftOut} not shown`);
      leftOut = 0;
    };
    for (const [index, step] of this.steps.entries()) {
      const x = drawn.has(index) ? columns.get(laneOf(step)) : undefined;
      leftOut += (step.skipped ?? 0) + (x === undefined ? 1 : 0);
      if (x === undefined) continue;
      noteGap();
      const row = append(sheet, "div", isAtFault(step) ? "step marked" : step.mark ? "step cause" : "step");
      row.title = `${step.agent}: ${step.text}`;
      row.addEventListener("click", () => this.onSelect(index));
      append(row, "span", "number", String(index + 1));
      append(row, "span", "dot").style.left = `${x}px`;
      const label = append(row, "span", "label");
      if (width === undefined) append(label, "span", "agent", `${step.agent} `);
      else placeBeside(label, `${threadsOf(step)} ${step.text}`.trim(), x, width, columns.get(issuerOf(step)) ?? x);
      if (width !== undefined && threadsOf(step)) append(label, "span", "agent", `${threadsOf(step)} `);
      append(label, "span", "text", step.text);
      this.rows.set(index, row);
    }
    noteGap();
  }

  /**
   * @param {HTMLElement} sheet
   * @param {Map<string, number>} columns
   */
  drawLines(sheet, columns) {
    const canvas = draw(sheet, "svg", { "aria-hidden": "true" });
    const size = { markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse" };
    const tip = draw(canvas, "marker", { id: "tip", viewBox: "0 0 10 10", refX: 15, refY: 5, orient: "auto", ...size });
    draw(tip, "path", { d: "M0 0L10 5L0 10z" });
    for (const [lane, x] of columns) {
      draw(canvas, "line", { class: isMemory(lane) ? "lifeline memory" : "lifeline", x1: x, x2: x, y1: 0, y2: "100%" });
    }
    this.arrows = [];
    for (const transfer of transfersOf(this.steps)) {
      const from = this.points.get(transfer.issue);
      if (!from) continue;
      /** @type {(to: Point | undefined, manner: string) => void} */
      const add = (to, manner) => {
        if (!to) return;
        // It leaves downwards, to keep clear of the issue's text.
        const d = `M${from.x} ${from.y}Q${from.x + (to.x - from.x) / 4} ${to.y - 4} ${to.x} ${to.y}`;
        this.arrows.push({ transfer, element: draw(canvas, "path", { class: `arrow transfer ${manner}`, d }) });
      };
      for (const index of transfer.steps) add(this.points.get(index), isAtFault(this.steps[index]) ? "marked" : "");
      if (transfer.steps.length === 0) add({ x: from.x + 30, y: from.y + 20 }, "unlanded");
    }
    draw(canvas, "g", { id: "reads" });
  }

  /** @param {number} index */
  select(index) {
    const row = this.rows.get(index);
    const to = this.points.get(index);
    if (!row || !to) return;
    this.box.querySelector(".selected")?.classList.remove("selected");
    row.classList.add("selected");
    for (const { transfer, element } of this.arrows) element.classList.toggle("flying", isFlying(transfer, index));
    const reads = find("#reads", SVGElement);
    reads.replaceChildren();
    for (const writer of new Set(this.steps[index].reads?.map((cells) => cells.from ?? 0))) {
      const from = this.points.get(writer - 1);
      if (from) draw(reads, "path", { class: "arrow reads", d: `M${from.x} ${from.y}L${to.x} ${to.y}` });
    }
    this.scroller.reveal(row);
    const rightEdge = this.box.clientWidth - this.textWidth;
    this.box.scrollLeft = clamp(this.box.scrollLeft, to.x + 24 - rightEdge, to.x - 24 - GUTTER);
  }
}

/**
 * Puts a label to the right of its dot, unless it would have to wrap there and the left has more room. Where an
 * arrow ends at the dot, the label keeps to the other side if that has room for a few words.
 * @param {HTMLElement} label
 * @param {string} text
 * @param {number} x of the dot
 * @param {number} width of the row
 * @param {number} origin of the arrow that ends at the dot, or else x
 */
function placeBeside(label, text, x, width, origin) {
  const [character, clearance, fewWords] = [7.3, 12, 240];
  const [left, right] = [x - GUTTER - clearance, width - x - clearance];
  const clear = origin !== x && (origin > x ? left : right) >= fewWords;
  const leftwards = clear ? origin > x : text.length * character > right && left > right;
  label.style.textAlign = leftwards ? "right" : "left";
  label.style.margin = leftwards ? `0 ${width - x + clearance}px 0 auto` : `0 0 0 ${x - GUTTER + clearance}px`;
}
