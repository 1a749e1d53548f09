/** A view of `dwell report`, worked out for the whole run when the page was made. */

export type ValueType =
  "text" | "id" | "count" | "time" | "bytes" | "share" | "ratio" | "number" | "flag" | "depth";
export type Value = string | number | boolean | null;

export interface Report {
  purpose: string;
  columns: { name: string; type: ValueType; heading: string | null }[];
  rows: Record<string, Value>[];
  warnings: string[];
  notes: string[];
}

export interface Summary {
  command: string | null;
  started_at: string | null;
  machine: string | null;
  analyses: string | null;
  wait_source: string | null;
  sampler: string | null;
  imported_format: string | null;
  cpu_time_grade: string | null;
  runtime_support: string | null;
  /** Null if a program was recorded. */
  scope: "system" | "cgroup" | null;
  sees_kernel: boolean | null;
  finished: boolean;
  attached: boolean | null;
  exit_status: number | null;
  exit_signal: number | null;
  elapsed_ns: number | null;
  cpu_ns: number | null;
  measured_cpu_ns: number | null;
  rusage_cpu_ns: number | null;
  not_sampled_ns: number;
  unnamed_ns: number;
  samples: number | null;
  lost_samples: number | null;
  sample_rate: number | null;
  complete_stacks: number | null;
  threads: number | null;
  processes: number | null;
  cpus: number | null;
  usable_millicpus: number | null;
}

export interface Finding {
  kind: string;
  cost_ns: number;
  view: string | null;
  finding: string;
  function: string | null;
  module: string | null;
  /** The options for another recording, which would tell more. */
  record_with: string | null;
}
