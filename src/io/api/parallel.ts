/** How many volumes, claims or writes `migrate` and `move` work on at a time. */
export const PARALLEL_REQUESTS = 16;

/** For reading a cluster. It is lower because those calls nest: each kind may be listed in each namespace. */
export const PARALLEL_READS = 8;

/** Maps in order, `concurrency` calls at a time. After a failure, those finish and no more start. */
export async function mapLimited<T, R>(
  items: readonly T[],
  concurrency: number,
  map: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const errors: unknown[] = [];
  const work = async (): Promise<void> => {
    for (const [index, item] of queue) if (errors.length === 0) results[index] = await map(item);
  };
  await Promise.all(
    Array.from({ length: concurrency }, () => work().catch((error) => errors.push(error))),
  );
  if (errors.length > 0) throw errors[0];
  return results;
}
