//go:build !linux

package storage

func startWriteback(Handle, int64, int64) {}
