/** Reads what src/output/page/page.c packs: JSON values, and tables of integers by column. */

interface TableShape {
  rows: number;
  columns: Record<string, { offset: number; differences: boolean }>;
}

interface Head {
  values: Record<string, unknown>;
  tables: Record<string, TableShape>;
}

const NEWLINE = 10;

/** Zigzag numbers in LEB128. Bit operators are quick, but stop at 32 bits. */
function decodeIds(bytes: Uint8Array, at: number, differences: boolean, rows: number): Uint32Array {
  const ids = new Uint32Array(rows);
  let last = 0;
  for (let row = 0; row < rows; row++) {
    let byte = bytes[at++];
    const sign = -(byte & 1);
    let size = (byte & 0x7f) >> 1;
    for (let shift = 6; byte >= 0x80; shift += 7) size |= ((byte = bytes[at++]) & 0x7f) << shift;
    const id = (last + (size ^ sign)) | 0;
    ids[row] = id;
    if (differences) last = id;
  }
  return ids;
}

function decodeAmounts(
  bytes: Uint8Array,
  at: number,
  differences: boolean,
  rows: number,
): Float64Array {
  const amounts = new Float64Array(rows);
  for (let row = 0; row < rows; row++) {
    let byte = bytes[at++];
    const isNegative = byte & 1;
    let size = (byte & 0x7f) >> 1;
    for (let scale = 64; byte >= 0x80; scale *= 128) size += ((byte = bytes[at++]) & 0x7f) * scale;
    amounts[row] = (1 - 2 * isNegative) * size - isNegative;
  }
  if (differences) for (let row = 1; row < rows; row++) amounts[row] += amounts[row - 1];
  return amounts;
}

function bytesOf(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

export class Archive {
  private readonly head: Head;
  private readonly numbers: Uint8Array;

  private constructor(bytes: Uint8Array) {
    const end = bytes.indexOf(NEWLINE);
    this.head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))) as Head;
    this.numbers = bytes.subarray(end + 1);
  }

  static async open(base64: string): Promise<Archive> {
    const plain = new Blob([bytesOf(atob(base64))])
      .stream()
      .pipeThrough(new DecompressionStream("gzip"));
    return new Archive(new Uint8Array(await new Response(plain).arrayBuffer()));
  }

  value(name: string): unknown {
    return this.head.values[name];
  }

  /** Decodes the named columns: `ids` are of 32 bits and never negative, `amounts` may be any size. */
  table<Id extends string, Amount extends string = never>(
    name: string,
    ids: Id[],
    amounts: Amount[] = [],
  ): Table<Id, Amount> {
    const { rows, columns } = this.head.tables[name];
    const readWith = (decode: typeof decodeIds | typeof decodeAmounts) => (column: string) => {
      const { offset, differences } = columns[column];
      return [column, decode(this.numbers, offset, differences, rows)];
    };
    return Object.fromEntries([
      ["rows", rows],
      ...ids.map(readWith(decodeIds)),
      ...amounts.map(readWith(decodeAmounts)),
    ]) as Table<Id, Amount>;
  }
}

export type Table<Id extends string, Amount extends string = never> = { rows: number } & Record<
  Id,
  Uint32Array
> &
  Record<Amount, Float64Array>;
