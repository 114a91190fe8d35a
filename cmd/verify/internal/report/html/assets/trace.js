// A trace, as package counterexamples writes it, and what follows from it. Steps are indexed from 0 here, but the
// trace's own references to them (from, step) count from 1.

/**
 * @typedef {{file: string, line: number, source?: string, caller?: Place, callee?: Place}} Place
 * @typedef {{array: string, rank: number, block?: string, start: number, end: number, value?: string, from?: number, stale?: boolean}} Cells
 * @typedef {{name: string, block: string, count: number, phase: number, pending: number, owed: number, bytes?: boolean}} Mbarrier
 * @typedef {{text: string, at?: Place, step?: number}} Note
 * @typedef {object} Deed
 * @property {string} agent
 * @property {string} text
 * @property {string} [mark]
 * @property {Cells[]} [reads]
 * @property {Cells[]} [writes]
 * @property {string} [issues]
 * @property {number} [issued_at]
 * @property {boolean} [completes]
 * @property {boolean} [compiled] is set by the page, on every step of a trace that has compiled kernels.
 * @property {Mbarrier} [mbarrier]
 * @property {number} [skipped]
 * @typedef {Place & Deed} Step
 * @typedef {{steps: Step[], explanation?: Note[], initial?: Cells[], sources?: Record<string, string>, compiled?: boolean}} Trace
 * @typedef {{name: string, issue: number, steps: number[], end: number}} Transfer
 * @typedef {Cells & {origin: string}} Contents
 */

/**
 * A landing is drawn in the memory that it touches, and one that is not taken in the memory that its text names.
 * A block that becomes resident does so in the lane of its first thread. With compiled kernels a lane is a whole block.
 * @param {Step} step
 * @returns {string}
 */
function laneOf(step) {
  if (/^pe\d+.*\.b\d+$/.test(step.agent) && !step.mark && !step.compiled) return `${step.agent}.t0`;
  const issuer = /^pe(\d+).*\.x\d+$/.exec(step.agent);
  if (!issuer) return issuerOf(step);
  const cells = (step.writes ?? step.reads)?.[0];
  if (cells) return `${ownerOf(cells)} memory`;
  const [, block, rank = issuer[1]] = /(?:in block (\d+) )?on pe(\d+)$/.exec(step.text) ?? [];
  return `${block ? step.agent.replace(/\.b\d+\..*/, `.b${block}`) : `pe${rank}`} memory`;
}

/**
 * Global memory belongs to a rank, and shared memory to a block.
 * @type {(cells: Cells) => string}
 */
const ownerOf = (cells) => cells.block ?? `pe${cells.rank}`;

/**
 * Returns the lane of the thread that issued a step's transfer, or else of the step's own agent.
 * @type {(step: Step) => string}
 */
const issuerOf = (step) => step.agent.replace(step.compiled ? /\.t\d.*|\.x\d+$/ : /\.x\d+$/, "");

/**
 * Returns the threads of a step whose lane is their block, and otherwise nothing.
 * @type {(step: Step) => string}
 */
const threadsOf = (step) => (step.compiled && /\.(t\d.*)/.exec(step.agent)?.[1]) || "";

/**
 * Returns a place with the lines that it inlines and is inlined at, innermost first.
 * @param {Place} place
 * @returns {Place[]}
 */
function stackOf(place) {
  const stack = [place];
  for (let inner = place.callee; inner; inner = inner.callee) stack.unshift(inner);
  for (let outer = place.caller; outer; outer = outer.caller) stack.push(outer);
  return stack;
}

const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/**
 * A step is at fault if it is part of the violation. One that is marked as its cause only allowed it.
 * @type {(step: Step) => boolean}
 */
const isAtFault = (step) => Boolean(step.mark) && step.mark !== "causes";

/** @type {(lane: string) => boolean} */
const isMemory = (lane) => lane.endsWith(" memory");

/**
 * Lanes go by rank, its memory first and a block's before its threads, and then those that belong to no rank.
 * @param {Step[]} steps
 * @returns {string[]}
 */
function lanesOf(steps) {
  /** @type {(lane: string) => string} */
  const key = (lane) =>
    (/^pe\d/.test(lane) ? "a" : "b") + lane.replace(/^(pe\d+)( memory)?/, (_, pe, memory) => pe + (memory ? "a" : "b"));
  return [...new Set(steps.map(laneOf))].sort((a, b) => compareNames(key(a), key(b)));
}

/**
 * Pairs each issue with its transfer's steps. The end is the index of the last, or Infinity if it is in flight.
 * @param {Step[]} steps
 * @returns {Transfer[]}
 */
function transfersOf(steps) {
  /** @type {Map<string, Transfer>} */
  const transfers = new Map();
  steps.forEach((step, index) => {
    if (step.issues) transfers.set(step.issues, { name: step.issues, issue: index, steps: [], end: Infinity });
    const own = transfers.get(steps[(step.issued_at ?? 0) - 1]?.issues ?? step.agent);
    own?.steps.push(index);
    if (own && step.completes) own.end = index;
  });
  return [...transfers.values()];
}

/** @type {(transfer: Transfer, at: number) => boolean} */
const isFlying = (transfer, at) => transfer.issue <= at && at < transfer.end;

/**
 * Returns the lanes of the steps that are marked or that a note cites, and both ends of their transfers.
 * @param {Trace} trace
 * @returns {Set<string>}
 */
function citedLanes({ steps, explanation = [] }) {
  const cited = new Set(explanation.map((note) => (note.step ?? 0) - 1));
  for (const [index, step] of steps.entries()) if (step.mark) cited.add(index);
  for (const transfer of transfersOf(steps)) {
    const own = [transfer.issue, ...transfer.steps];
    if (own.some((index) => cited.has(index))) for (const index of own) cited.add(index);
  }
  return new Set(steps.filter((_, index) => cited.has(index)).map(laneOf));
}

/** @type {(a: Cells, b: Cells) => boolean} */
const overlap = (a, b) => ownerOf(a) === ownerOf(b) && a.array === b.array && a.start < b.end && b.start < a.end;

/**
 * Returns the ranges that the trace touches or waits for, with their newest values after a step. They are partial if
 * steps before it are left out.
 * @param {Trace} trace
 * @param {number} at
 * @returns {{ranges: Contents[], partial: boolean}}
 */
function memoryAfter({ steps, initial = [] }, at) {
  /** @type {Map<string, Contents[]>} */
  const copies = new Map();
  /** @type {(cells: Cells, origin: string) => void} */
  const paint = (cells, origin) => {
    const key = JSON.stringify([ownerOf(cells), cells.array]);
    const ranges = (copies.get(key) ?? []).flatMap((old) => {
      if (!overlap(old, cells)) return [old];
      const before = { ...old, end: cells.start };
      const after = { ...old, start: cells.end };
      return [before, after].filter((part) => part.start < part.end);
    });
    copies.set(key, [...ranges, { ...cells, origin }]);
  };
  // A cell that a hang waits for and no step touches is known only from the stuck step.
  const untouched = steps.some((step) => step.skipped) ? "at the end" : "initial";
  for (const step of steps) if (step.mark === "stuck") for (const cells of step.reads ?? []) paint(cells, untouched);
  for (const cells of initial) paint(cells, "initial");
  let partial = false;
  for (const [index, step] of steps.slice(0, at + 1).entries()) {
    // Where steps are left out, a read is the only news of what they wrote.
    partial ||= Boolean(step.skipped);
    for (const cells of step.reads ?? []) {
      if (partial && !cells.from && !cells.stale) paint(cells, `seen at step ${index + 1}`);
    }
    for (const cells of step.writes ?? []) if (!cells.stale) paint(cells, `step ${index + 1}`);
  }
  const ranges = [...copies.values()].flat();
  ranges.sort((a, b) => compareNames(ownerOf(a), ownerOf(b)) || a.array.localeCompare(b.array) || a.start - b.start);
  return { ranges, partial };
}

/**
 * Returns each mbarrier that the steps up to one have used, as its last use left it.
 * @param {Step[]} steps
 * @param {number} at
 * @returns {Mbarrier[]}
 */
function mbarriersAfter(steps, at) {
  /** @type {Map<string, Mbarrier>} */
  const known = new Map();
  for (const { mbarrier } of steps.slice(0, at + 1)) {
    if (mbarrier) known.set(JSON.stringify([mbarrier.block, mbarrier.name]), mbarrier);
  }
  return [...known.values()].sort((a, b) => compareNames(a.block, b.block) || compareNames(a.name, b.name));
}

/** @type {(a: Mbarrier, b?: Mbarrier) => boolean} */
const sameMbarrier = (a, b) => a.block === b?.block && a.name === b.name;
