/** Resolves to undefined if the action fails with one of the error codes. */
export async function ignoreErrors<T>(
  codes: readonly string[],
  action: Promise<T>,
): Promise<T | undefined> {
  try {
    return await action;
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

export function ifPresent<T>(action: Promise<T>): Promise<T | undefined> {
  return ignoreErrors(["ENOENT"], action);
}
