import * as sourceLibrary from 'might-contain';

/** An expiring filter's options, with a clock that stands still. Other kinds ignore them. */
export const STOPPED_CLOCK = { ttl: 1000, now: () => 5000 };

const VERSION_1_KINDS = 8;

const NON_MEMBERS = Array.from({ length: 2000 }, (_, index) => `non-member:${index}`);

/** The kinds that do something else than err more often when they are full. */
const LIMITS = {
  'scalable-bloom': { unbounded: true },
  cuckoo: { refuses: true },
  quotient: { refuses: true },
};

/** Every kind of the library's list, for the suites that all of them join. `holding` makes one sized for distinct `keys` and holding them. */
export function kindsOf(library) {
  const kind = (name, className, abilities = {}) => {
    const Class = library[className];
    const create = (capacity, errorRate, options) =>
      new Class(capacity, errorRate, { ...STOPPED_CLOCK, ...options });
    const holding = (keys, errorRate, options) => {
      if (abilities.readOnly) return Class.from(keys, errorRate, options);
      const filter = create(Math.max(1, keys.length), errorRate, options);
      filter.addAll(keys);
      return filter;
    };
    // A kind that came with format version 2 refuses an option that it does not know.
    const clock = abilities.version2 ? {} : STOPPED_CLOCK;
    const open = (bytes, options) => Class.fromBytes(bytes, { ...clock, ...options });
    return { name, className, Class, create, holding, open, clock, ...abilities };
  };
  return library
    .compareFilters(1000, 0.01)
    .map(({ kind: name, className, canAdd, canDelete, canMerge }, index) =>
      kind(name, className, {
        readOnly: !canAdd,
        deletes: canDelete,
        merges: canMerge,
        version2: index >= VERSION_1_KINDS,
        ...LIMITS[name],
      }),
    );
}

export const KINDS = kindsOf(sourceLibrary);

/**
 * An exact set is not in `KINDS`, since no capacity and rate describe it. `holding` ignores the rate, and takes
 * `nonMembers`: the keys that must get false.
 */
export const EXACT_KIND = {
  name: 'exact',
  className: 'ExactFilter',
  Class: sourceLibrary.ExactFilter,
  holding: (keys, _errorRate, options, nonMembers = NON_MEMBERS) =>
    sourceLibrary.ExactFilter.from(keys, nonMembers, options),
  open: (bytes, options) => sourceLibrary.ExactFilter.fromBytes(bytes, options),
  clock: {},
  readOnly: true,
  version2: true,
};

export const MUTABLE_KINDS = KINDS.filter((kind) => !kind.readOnly);

/** Whether two filters are stored as the same bytes. Faster than a deep comparison. */
export const sameBytes = (one, other) => Buffer.compare(one.toBytes(), other.toBytes()) === 0;
