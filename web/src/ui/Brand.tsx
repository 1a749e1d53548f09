import type { ComponentChildren } from "preact";

export function Brand(): ComponentChildren {
  return (
    <span class="brand">
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <rect x="1" y="2" width="14" height="3.2" rx="1" />
        <rect x="1" y="6.4" width="10" height="3.2" rx="1" opacity="0.8" />
        <rect x="1" y="10.8" width="5" height="3.2" rx="1" opacity="0.6" />
      </svg>
      <span>Dwell</span>
    </span>
  );
}
