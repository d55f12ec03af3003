// A search finds any part of any name that tracemill prints for a function.

/** Folded stacks have a colon for a semicolon, and escapes at their ends. */
export const comparable = (text) =>
  text
    .toLowerCase()
    .replaceAll(";", ":")
    .replace(/\\x(20|23|3e)/g, (_, code) => String.fromCharCode(parseInt(code, 16)));

function hasInOrder(text, pieces) {
  let at = 0;
  return pieces.every((piece) => {
    const found = text.indexOf(piece, at);
    at = found + piece.length;
    return found >= 0;
  });
}

/** Gives a test for comparable texts. An ellipsis stands for anything. */
export function searchFor(search) {
  const sought = comparable(search.trim());
  const range = sought.match(/^\[?(.+?)\]?[+@]0x[\da-f]+(-0x[\da-f]+)?$/);
  const [, name, qualifier] = sought.match(/^(.+?)( \[.+\])$/) ?? [];
  const ways = [
    sought,
    range && `[${range[1]}]`, // the page has one function for a module's unnamed code
    name && `${name}…${qualifier}`,
  ];
  const pieces = ways.filter(Boolean).map((way) => way.split(/\.\.\.(?!\.)|…/));
  return (text) => pieces.some((each) => hasInOrder(text, each));
}
