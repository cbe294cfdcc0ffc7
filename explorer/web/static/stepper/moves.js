// Where the buttons and keys lead.

export const DIRECTIONS = { previous: -1, next: 1 };

/** `from` is ahead of the step on screen, `number`, while a wanted step has still to arrive. */
export function destination(name, steps, number, from) {
  const endsPass = (step, index) => step.pass !== steps[index + 1]?.pass;
  const ends = () => [0, ...steps.flatMap((step, i) => (endsPass(step, i) ? [i + 1] : []))];
  return {
    first: () => 0,
    previous: () => (Number.isFinite(from) ? from : steps.length) - 1,
    next: () => from + 1,
    last: () => Number.POSITIVE_INFINITY,
    previousPass: () => ends().findLast((end) => end < number) ?? 0,
    nextPass: () => ends().find((end) => end > number) ?? number,
  }[name]();
}
