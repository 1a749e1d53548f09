import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type MachineCode, unpackCode } from "../data/machine-code";
import { focusRows } from "./hooks";
import { Empty } from "./messages";
import { useViewer } from "./viewer";

/** Spares a panel its blank first frame on every visit but the first. */
let unpacked: MachineCode | undefined;

/** Shows its content once the machine code is unpacked. */
export function WithCode(props: {
  children: (code: MachineCode) => ComponentChildren;
}): ComponentChildren {
  const { profile } = useViewer();
  const [outcome, setOutcome] = useState<MachineCode | "damaged" | undefined>(unpacked);
  useLayoutEffect(() => {
    unpackCode(profile).then(
      (code) => setOutcome((unpacked = code)),
      () => setOutcome("damaged"),
    );
  }, [profile]);
  useLayoutEffect(() => {
    if (document.activeElement?.closest("input, select") === null) focusRows();
  }, [outcome]);
  if (outcome === "damaged")
    return (
      <Empty
        icon="warning"
        title="This page's machine code is damaged"
        text="It may have been changed on its way here. `dwell report --view annotate` reads the result itself."
      />
    );
  return outcome ? props.children(outcome) : <div aria-busy="true" />;
}
