// Package gcecache keeps the one copy of GCE that all controllers read.
//
// A controller reads through a View and never blocks: what the cache does not
// know is Unknown, and the controller is woken when there is an answer or the
// answer changes. Reading a name is also what gets it fetched and kept fresh,
// so nothing is polled that no controller needs.
//
// There is a shard for each kind, project and zone, region or global scope. Each has two loops, and holds no lock
// during a call. The refresh loop lists the shard at an interval, with a filter made from the names that are read.
// A list that fails, is partial or warns of missing items changes no entry. The miss loop reads the names that
// have no answer in batches, by whichever of a get, a list of names or a full list is cheapest. A name whose zone
// is unknown is a miss in every zone, and is never probed with gets, which would mostly return 404.
//
// Writes go through the cache too. A shard numbers each read as it begins and each write as it ends, and an entry
// ignores whatever is older than what it holds, so a slow list cannot undo a write. After a failed write the entry
// is Unknown until it has been read again.
//
// A write can outlive its caller, because its reply is lost or its leader stops. The cache follows such an
// operation to its end, and tells readers meanwhile that the resource is being written. A new leader starts with an
// empty cache, and lists the running operations once in each scope that it reads.
package gcecache
