/** Reads what src/output/page/page.c packs: JSON values, and tables of integers by column. */

interface TableShape {
  rows: number;
  columns: Record<string, { isDense: boolean; offset: number; differences: boolean; most: number }>;
}

interface Head {
  values: Record<string, unknown>;
  tables: Record<string, TableShape>;
}

const NEWLINE = 10;

/** Zigzag numbers in LEB128. Bit operators are quick, but stop at 32 bits. */
function decodeIds(bytes: Uint8Array, at: number, differences: boolean, rows: number): Uint32Array {
  const ids = new Uint32Array(rows);
  const carried = differences ? -1 : 0;
  let last = 0;
  for (let row = 0; row < rows; row++) {
    let byte = bytes[at++];
    const sign = -(byte & 1);
    let size = (byte & 0x7f) >> 1;
    for (let shift = 6; byte >= 0x80; shift += 7) size |= ((byte = bytes[at++]) & 0x7f) << shift;
    ids[row] = last = ((last & carried) + (size ^ sign)) | 0;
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
  const carried = differences ? 1 : 0;
  let last = 0;
  for (let row = 0; row < rows; row++) {
    let byte = bytes[at++];
    const isNegative = byte & 1;
    let size = (byte & 0x7f) >> 1;
    for (let scale = 64; byte >= 0x80; scale *= 128) size += ((byte = bytes[at++]) & 0x7f) * scale;
    amounts[row] = last = last * carried + ((1 - 2 * isNegative) * size - isNegative);
  }
  return amounts;
}

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  // Browsers have it since 2025, and it is several times quicker.
  const { fromBase64 } = Uint8Array as { fromBase64?: typeof bytesOf };
  if (fromBase64) return fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** Not through a Blob, whose bytes travel to the browser's main process and back. */
async function unpack(base64: string): Promise<Uint8Array> {
  const packed = new ReadableStream<BufferSource>({
    start(queue) {
      queue.enqueue(bytesOf(base64));
      queue.close();
    },
  });
  const plain = packed.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(plain).arrayBuffer());
}

export class Archive {
  private readonly head: Head;
  private readonly loose: Uint8Array;

  private constructor(
    bytes: Uint8Array,
    private readonly dense: Uint8Array,
  ) {
    const end = bytes.indexOf(NEWLINE);
    this.head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))) as Head;
    this.loose = bytes.subarray(end + 1);
  }

  /** From its two gzip members, in base64. */
  static async open([first, second]: string[]): Promise<Archive> {
    return new Archive(await unpack(first), await unpack(second));
  }

  value(name: string): unknown {
    return this.head.values[name];
  }

  /** The greatest number in a column, without decoding it; at least 0. */
  most(table: string, column: string): number {
    return this.head.tables[table].columns[column].most;
  }

  /** Of 32 bits, and never negative. */
  ids(table: string, column: string): Uint32Array {
    return this.decode(table, column, decodeIds);
  }

  /** Of any size. */
  amounts(table: string, column: string): Float64Array {
    return this.decode(table, column, decodeAmounts);
  }

  table<Id extends string, Amount extends string = never>(
    name: string,
    ids: Id[],
    amounts: Amount[] = [],
  ): Table<Id, Amount> {
    return Object.fromEntries([
      ["rows", this.head.tables[name].rows],
      ...ids.map((column) => [column, this.ids(name, column)]),
      ...amounts.map((column) => [column, this.amounts(name, column)]),
    ]) as Table<Id, Amount>;
  }

  private decode<Numbers>(
    table: string,
    column: string,
    decoder: (...where: Parameters<typeof decodeIds>) => Numbers,
  ): Numbers {
    const { rows, columns } = this.head.tables[table];
    const { isDense, offset, differences } = columns[column];
    return decoder(isDense ? this.dense : this.loose, offset, differences, rows);
  }
}

export type Table<Id extends string, Amount extends string = never> = { rows: number } & Record<
  Id,
  Uint32Array
> &
  Record<Amount, Float64Array>;
