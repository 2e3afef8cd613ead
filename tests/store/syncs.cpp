// In this suite, a sync is a kill point and no more. The text files are synced before and after they are renamed, so
// tests can die on both sides of that. A killed process loses nothing that it did not sync, and waiting for the disk
// would take most of the suite's time.
#include "support/kill_points.hpp"

extern "C" int fsync(int /*file*/) {
    weft::test::pass_kill_point();
    return 0;
}

extern "C" int fdatasync(int file) { return fsync(file); }
