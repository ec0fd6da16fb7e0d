/** The versions of one entity that our own writes produced, as ascending inclusive runs. */
export type OwnVersions = [first: number, last: number][];

// Forgetting an old run can only raise a conflict; it cannot hide one.
const keptRuns = 1000;

export function withVersion(own: OwnVersions, version: number): OwnVersions {
  const merged: OwnVersions = [];
  const runs: OwnVersions = [...own, [version, version]];
  for (const [first, last] of runs.sort((a, b) => a[0] - b[0])) {
    const previous = merged.at(-1);
    if (previous && first <= previous[1] + 1) previous[1] = Math.max(previous[1], last);
    else merged.push([first, last]);
  }
  return merged.slice(-keptRuns);
}

/**
 * Moves the version that the user saw past our own writes, and stops at the first that is somebody else's.
 * Our versions beyond that are listed, so that the server does not take them for a rival's.
 */
export function rebase(seen: number, own: OwnVersions): { entityVersion: number; ownVersions?: number[] } {
  let entityVersion = seen;
  const ownVersions: number[] = [];
  for (const [first, last] of own) {
    if (first <= entityVersion + 1) entityVersion = Math.max(entityVersion, last);
    else for (let version = first; version <= last; version++) ownVersions.push(version);
  }
  return ownVersions.length > 0 ? { entityVersion, ownVersions } : { entityVersion };
}
