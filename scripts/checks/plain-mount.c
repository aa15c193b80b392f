// Preloaded, this makes every file system one that has no locks and cannot sync a folder.
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

int flock(int file, int operation) { return errno = ENOLCK, -1; }

int fsync(int file) {
  struct stat about;
  return fstat(file, &about) == 0 && S_ISDIR(about.st_mode) ? (errno = EINVAL, -1) : fdatasync(file);
}
