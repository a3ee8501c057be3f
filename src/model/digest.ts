import { hash } from "node:crypto";

export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

/** A hash of values that JSON can hold. */
export function digestOf(...values: readonly unknown[]): string {
  return sha256(JSON.stringify(values));
}
