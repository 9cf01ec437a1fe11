package store

import (
	"context"
	"time"

	"gocloud.dev/blob"
)

const (
	requestTimeout = 10 * time.Second
	// perMiB is the time that a request gets besides, for each MiB that it carries.
	perMiB = 10 * time.Second
)

type none = struct{}

// request is the one way to the driver: it connects, sets the deadline and redacts the error.
func request[T any](ctx context.Context, s *Store, verb string, size int64, do func(context.Context, *blob.Bucket) (T, error)) (T, error) {
	result, err := bounded(ctx, size, func(ctx context.Context) (T, error) {
		bucket, err := s.connect(ctx)
		if err != nil {
			return *new(T), err
		}
		return do(ctx, bucket)
	})
	return result, s.fail(verb, err)
}

// bounded returns at the deadline even if the work does not. A call into a file system that
// hangs, as a lost NFS server does, takes no notice of a context.
func bounded[T any](ctx context.Context, size int64, work func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(size>>20)*perMiB)
	defer cancel()
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
