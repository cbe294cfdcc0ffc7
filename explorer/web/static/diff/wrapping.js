// A changed line goes on in further rows until all of its marks are in view.

/** No further piece starts past this many characters. */
const MOST_WRAPPED = 400;
const NARROWEST_ROOM = 8;

/** [start, end] of each piece of `text`, where `room` characters fit. The last may run on. Later
 * pieces are drawn `indent` characters in. */
export function piecesOf(text, markedEnd, room, indent) {
  const pieces = [];
  let [start, width] = [0, room];
  while (markedEnd - start > width && width >= NARROWEST_ROOM && start < MOST_WRAPPED) {
    const space = text.lastIndexOf(" ", start + width) + 1;
    const end = space > start + width / 2 ? space : start + width;
    pieces.push([start, end]);
    [start, width] = [end, room - indent];
  }
  return [...pieces, [start, text.length]];
}
