import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type MachineCode, unpackCode } from "../data/machine-code";
import { focusRows } from "./hooks";
import { useViewer } from "./viewer";

/** Spares a panel its blank first frame on every visit but the first. */
let unpacked: MachineCode | undefined;

/** Shows its content once the machine code is unpacked. */
export function WithCode(props: {
  children: (code: MachineCode) => ComponentChildren;
}): ComponentChildren {
  const { profile } = useViewer();
  const [outcome, setOutcome] = useState<MachineCode | Error | undefined>(unpacked);
  useLayoutEffect(() => {
    unpackCode(profile).then(
      (code) => setOutcome((unpacked = code)),
      () => setOutcome(new Error("The page's machine code is damaged")),
    );
  }, [profile]);
  useLayoutEffect(() => {
    if (document.activeElement?.closest("input, select") === null) focusRows();
  }, [outcome]);
  if (outcome instanceof Error) throw outcome;
  return outcome ? props.children(outcome) : <div aria-busy="true" />;
}
