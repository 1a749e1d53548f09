/** Enough colour to read source by: comments, strings, numbers and the commonest keywords. */
import type { ComponentChildren } from "preact";
import { cached } from "../data/cached";
import { linesOf, type SourceFile } from "../data/profile";

const KEYWORDS = `as auto bool break call case catch char class const constexpr continue default
  defer do double else end enum extern false float fn for func function go goto if impl inline int
  let long loop match module mut namespace new nullptr private pub public range return self short
  signed sizeof static struct subroutine switch template then this throw true try type typedef
  typename union unsafe unsigned use using var virtual void volatile while`.split(/\s+/);

const words = String.raw`(?<number>\b\d[\w.]*)|(?<keyword>\b(?:${KEYWORDS.join("|")})\b|^\s*#\s*\w+)`;
const C_LIKE = String.raw`(?<comment>//.*|/\*.*?(?:\*/|$))|(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')|${words}`;
const FORTRAN = String.raw`(?<comment>!.*)|(?<string>"[^"]*"|'[^']*')|${words}`;

// A generated file may have a line of megabytes.
const LONGEST_LINE = 2000;

const grammarOf = cached((file: SourceFile) =>
  /\.f(\d\d|or)?$/i.test(file.path) ? new RegExp(FORTRAN, "gi") : new RegExp(C_LIKE, "g"),
);

function tokensOf(file: SourceFile, text: string, startsInComment: boolean): RegExpExecArray[] {
  return [...((startsInComment ? "/*" : "") + text).matchAll(grammarOf(file))];
}

/** By line, from 0, whether it starts inside a block comment. */
const commentStates = cached((file: SourceFile) => {
  let isInside = false;
  return linesOf(file).map((text) => {
    const startsInside = isInside;
    if (isInside || text.includes("/*")) {
      const last = tokensOf(file, text.slice(0, LONGEST_LINE), isInside).at(-1)?.[0] ?? "";
      isInside = last.startsWith("/*") && !last.slice(2).endsWith("*/");
    }
    return startsInside;
  });
});

interface Props {
  file: SourceFile;
  line: number;
  /** How many characters of indentation to leave out. */
  dedent?: number;
}

export function Code({ file, line, dedent = 0 }: Props): ComponentChildren {
  const whole = linesOf(file).at(line - 1) ?? "";
  const text = whole.slice(dedent, LONGEST_LINE);
  const startsInComment = commentStates(file)[line - 1];
  const shift = startsInComment ? 2 : 0;
  const parts: ComponentChildren[] = [];
  let at = 0;
  for (const { 0: token, index, groups } of tokensOf(file, text, startsInComment)) {
    const [start, end] = [Math.max(index - shift, 0), index - shift + token.length];
    const kind = Object.keys(groups ?? {}).find((name) => groups?.[name]);
    parts.push(text.slice(at, start), <span class={kind}>{text.slice(start, end)}</span>);
    at = end;
  }
  return (
    <code class="code">
      {parts}
      {text.slice(at)}
      {whole.length > LONGEST_LINE && "…"}
    </code>
  );
}
