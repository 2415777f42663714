package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback lets the disk work while we encode, so that the final sync
// has little left to wait for. It is a hint: the sync reports any error.
func startWriteback(handle Handle, offset, length int64) {
	if file, ok := handle.(*os.File); ok && length >= 256<<10 {
		_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
	}
}
