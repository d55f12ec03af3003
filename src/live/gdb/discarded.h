/*
 * A linker leaves the debug information of a function that it discards at address 0. GDB ignores
 * that, unless the file has a section there, as firmware often has: then it names real code after
 * the discarded function, and unwinds and sets breakpoints by it.
 */
#pragma once

/*
 * A copy of such a file, in memory, in which GDB finds nothing of discarded functions. It serves
 * only for symbols. Returns its descriptor, or -1 if the file needs none or cannot be read.
 */
int copy_without_discarded(const char *path);
