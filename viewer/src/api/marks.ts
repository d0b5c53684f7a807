// Unpacks the flat lists of src/viewer/server/picture_json.cpp.

/** Stands for `count` events in one cell: it is the longest span, or one of the rarest instants. */
export interface Mark {
  time: number;
  count: number;
  name: number;
  duration: number;
}

/** A counter's samples in one cell. `time` is that of the last. */
export interface Level {
  time: number;
  count: number;
  low: number;
  high: number;
  last: number;
}

/** `make` is given a way to take the next number, and is called until none is left. */
export function unpack<T>(numbers: number[], make: (next: () => number) => T): T[] {
  const items: T[] = [];
  let at = 0;
  const next = () => numbers[at++] ?? 0;
  while (at < numbers.length) items.push(make(next));
  return items;
}

export function unpackMarks(numbers: number[]): Mark[] {
  let time = 0;
  return unpack(numbers, (next) => {
    time += next();
    return { time, count: next(), name: next(), duration: next() };
  });
}

export function unpackLevels(numbers: number[]): Level[] {
  let time = 0;
  return unpack(numbers, (next) => {
    time += next();
    return { time, count: next(), low: next(), high: next(), last: next() };
  });
}
