// The rows of the tree: named pipelines, their passes, and each pass's steps.

import { timesText } from "../common/counting.js";
import { matchesAll } from "./filter.js";

/** A pass with more steps is open only while one of them is on screen. */
const FEW_STEPS = 12;

/** The work's passes, each with its place in the trace's. The two lists differ where an engine
 * leaves a pass out or expands it, and while the trace is of an earlier pipeline. */
export function paired(groups, traced) {
  const rows = [];
  let next = 0;
  let index = 0;
  const addUpTo = (end) => {
    for (; next < end; next++)
      rows.push({ text: traced[next], passes: [{ text: traced[next], at: next }] });
  };
  groups.forEach((group, row) => {
    const passes = group.passes.map((pass) => {
      const at = pass.isLeftOut ? -1 : traced.indexOf(pass.text, next);
      if (at >= 0) addUpTo(at);
      if (at >= 0) next = at + 1;
      return { ...pass, index: index++, at: at < 0 ? null : at };
    });
    rows.push({ ...group, row, passes });
  });
  addUpTo(traced.length);
  return rows;
}

const stepsText = (count) => (count ? timesText(count, "step") : "no change");

/** `counts` has the number of steps of each pass that has ended; `state` says why no more. */
function outcomeOf({ at, isLeftOut }, counts, state) {
  if (at === null) return isLeftOut ? "left out" : "";
  if (at < counts.length) return stepsText(counts[at]);
  if (state === "hidden") return "?";
  if (at === counts.length) return state === "finished" ? "failed" : "running…";
  return state === "finished" ? "not run" : "waiting";
}

/** For each pass, from -1 for what precedes the pipeline: how many steps there are up to its end. */
function endsOf(steps, count) {
  const ends = new Array(count + 1).fill(0);
  for (const step of steps) ends[step.pass + 1]++;
  for (let at = 1; at <= count; at++) ends[at] += ends[at - 1];
  return (pass) => ends[pass + 1] ?? 0;
}

/** An entry has a `key` and a `level`; and a step's `number`, or a `group` and perhaps a `pass`.
 * One that is inside another has that as its `heading`.
 * `isOpen(key, byDefault)` says whether a row shows what is in it. */
export function entriesOf({ groups, traced, steps, counts, state, words, current, isOpen }) {
  // With its later steps hidden, how a pass ended is hidden too.
  const known = state === "hidden" ? counts.slice(0, Math.max(steps.at(-1)?.pass ?? 0, 0)) : counts;
  const endOf = endsOf(steps, traced.length);
  const stepsOf = (at, level) => {
    const found = [];
    for (let number = endOf(at - 1) + 1; at !== null && number <= endOf(at); number++) {
      const step = steps[number - 1];
      if (matchesAll(step, words)) found.push({ key: `s${number}`, level, number, step });
    }
    return found;
  };
  const branch = (fields, inner, isUsuallyOpen) => {
    const open = inner.length ? words.length > 0 || isOpen(fields.key, isUsuallyOpen) : null;
    const heading = { ...fields, open };
    for (const entry of inner) entry.heading ??= heading;
    return [heading].concat(open ? inner : []);
  };
  const ofPass = (group, pass, level) => {
    const inner = stepsOf(pass.at, level + 1);
    const key = `p${pass.index ?? `t${pass.at}`}:${pass.text}`;
    const [outcome, end] = [
      outcomeOf(pass, known, state),
      pass.at === null ? null : endOf(pass.at),
    ];
    const isUsuallyOpen = pass.at === current || (level === 1 && inner.length <= FEW_STEPS);
    return branch({ key, level, group, pass, outcome, end }, inner, isUsuallyOpen);
  };
  const ofGroup = (group) => {
    if (!group.isNamed) return ofPass(group, group.passes[0], 1);
    const places = group.passes.flatMap(({ at }) => at ?? []);
    const outcomes = group.passes.map((pass) => outcomeOf(pass, known, state));
    const end = places.length ? endOf(places.at(-1)) : null;
    const count = places.length ? stepsText(end - endOf(places[0] - 1)) : "";
    const outcome = outcomes.find((each) => /^(\?|failed|running|not run|waiting)/.test(each));
    const fields = {
      key: `g${group.row}:${group.text}`,
      level: 1,
      group,
      outcome: outcome ?? count,
      end,
    };
    const inner = group.passes.flatMap((pass) => ofPass(group, pass, 2));
    return branch(fields, inner, places.includes(current));
  };
  const input = state === "none" ? [] : [{ key: "s0", level: 1, number: 0 }, ...stepsOf(-1, 1)];
  return input.concat(paired(groups, traced).flatMap(ofGroup));
}
