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

function decode(bytes: Uint8Array, at: number, differences: boolean, out: Column): void {
  let last = 0;
  for (let row = 0; row < out.length; row++) {
    let byte = bytes[at++];
    const isNegative = byte & 1;
    // Bit operators stop at 32 bits, and times need more.
    let size = (byte & 0x7f) >> 1;
    for (let scale = 64; byte >= 0x80; scale *= 128) {
      byte = bytes[at++];
      size += (byte & 0x7f) * scale;
    }
    const value = last + (isNegative ? -size - 1 : size);
    out[row] = value;
    if (differences) last = value;
  }
}

type Column = Uint32Array | Float64Array;

export class Archive {
  private readonly head: Head;
  private readonly numbers: Uint8Array;

  private constructor(bytes: Uint8Array) {
    const end = bytes.indexOf(NEWLINE);
    this.head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))) as Head;
    this.numbers = bytes.subarray(end + 1);
  }

  static async open(base64: string): Promise<Archive> {
    const text = atob(base64);
    const packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const plain = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Archive(new Uint8Array(await new Response(plain).arrayBuffer()));
  }

  value(name: string): unknown {
    return this.head.values[name];
  }

  /** Decodes the named columns: `ids` are small and never negative, `amounts` may be any size. */
  table<Id extends string, Amount extends string = never>(
    name: string,
    ids: Id[],
    amounts: Amount[] = [],
  ): Table<Id, Amount> {
    const { rows, columns } = this.head.tables[name];
    const read = (column: string, out: Column): [string, Column] => {
      decode(this.numbers, columns[column].offset, columns[column].differences, out);
      return [column, out];
    };
    return Object.fromEntries([
      ["rows", rows],
      ...ids.map((column) => read(column, new Uint32Array(rows))),
      ...amounts.map((column) => read(column, new Float64Array(rows))),
    ]) as Table<Id, Amount>;
  }
}

export type Table<Id extends string, Amount extends string = never> = { rows: number } & Record<
  Id,
  Uint32Array
> &
  Record<Amount, Float64Array>;
