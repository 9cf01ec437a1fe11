// Package store keeps the records and whole logs of runs in a folder or a bucket:
//
//	records/<run ID>/<owner>.json
//	index/<digest of a name>/<age>_<run ID>_<owner>
//	logs/<run ID>/<owner>/<attempt>/<pod>/<container>/<offset>_<cursor>.log
//
// Every write is of one whole object and is safe to repeat, so replicas need no lock and the
// bucket no conditional write. Every request to a server has a deadline. No error holds a credential.
package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/fileblob"  // file://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
	"gocloud.dev/gcerrors"
)

// ErrNotFound means that the store answered, and does not have what was asked for.
var ErrNotFound = errors.New("not in the store")

const (
	requestTimeout = 10 * time.Second
	// perMiB is the time that a request gets besides, for each MiB that it carries.
	perMiB = 10 * time.Second
)

// Store is a folder or a bucket. It is safe for concurrent use.
type Store struct {
	address address

	mu     sync.Mutex
	bucket *blob.Bucket // nil until first used
}

// Open checks a file://, s3://, gs:// or azblob:// URL. It does no I/O, so a store that is down
// does not keep a worker from starting: the first request connects.
func Open(rawURL string) (*Store, error) {
	address, err := parseAddress(rawURL)
	if err != nil {
		return nil, fmt.Errorf("read the store's URL: %w", err)
	}
	return &Store{address: address}, nil
}

// String returns the store's URL without its parameters, which makes it safe to show.
func (s *Store) String() string { return s.address.public }

// Close releases the store's connections.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bucket == nil {
		return nil
	}
	return s.fail("close", s.bucket.Close())
}

// Check writes, reads and deletes a probe.
func (s *Store) Check(ctx context.Context) error {
	key := "probes/" + rand.Text()
	if err := s.putChecked(ctx, key, []byte(key)); err != nil {
		return err
	}
	return s.request(ctx, "delete from", 0, func(ctx context.Context, b *blob.Bucket) error {
		return b.Delete(ctx, key)
	})
}

func (s *Store) put(ctx context.Context, key string, data []byte) error {
	// Only a write makes the folder, so that a reader's typing error leaves nothing behind.
	if s.address.folder != "" {
		if err := os.MkdirAll(s.address.folder, folderMode); err != nil {
			return s.fail("write to", err)
		}
	}
	options := &blob.WriterOptions{ContentType: "text/plain; charset=utf-8"}
	if s.address.driver.Scheme == "gs" {
		options.BufferSize = len(data) + 1 // or else it takes 16 MiB for each write
	}
	return s.request(ctx, "write to", int64(len(data)), func(ctx context.Context, b *blob.Bucket) error {
		return b.Upload(ctx, key, bytes.NewReader(data), options)
	})
}

func (s *Store) putChecked(ctx context.Context, key string, data []byte) error {
	if err := s.put(ctx, key, data); err != nil {
		return err
	}
	stored, err := s.get(ctx, key, int64(len(data)))
	if err != nil {
		return err
	}
	if !bytes.Equal(stored, data) {
		return s.fail("write to", fmt.Errorf("%s reads back other than it was written", key))
	}
	return nil
}

// get reads an object, whose rough size sets the deadline.
func (s *Store) get(ctx context.Context, key string, size int64) (data []byte, err error) {
	err = s.request(ctx, "read from", size, func(ctx context.Context, b *blob.Bucket) error {
		if data, err = b.ReadAll(ctx, key); gcerrors.Code(err) == gcerrors.NotFound {
			return fmt.Errorf("%s is %w", key, ErrNotFound)
		}
		return err
	})
	return data, err
}

// request is the one way to the driver: it connects, sets the deadline and redacts the error.
func (s *Store) request(ctx context.Context, verb string, size int64, do func(context.Context, *blob.Bucket) error) error {
	bucket, err := s.connect(ctx)
	if err != nil {
		return s.fail("open", err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+time.Duration(size>>20)*perMiB)
	defer cancel()
	return s.fail(verb, do(ctx, bucket))
}

func (s *Store) connect(ctx context.Context) (*blob.Bucket, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bucket == nil {
		// A driver keeps this context to renew its credentials with.
		bucket, err := blob.DefaultURLMux().OpenBucketURL(context.WithoutCancel(ctx), s.address.driver)
		if err != nil {
			return nil, err
		}
		s.bucket = bucket
	}
	return s.bucket, nil
}

func (s *Store) fail(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s the store %s: %w", verb, s, redacted{err})
}

// element makes any text safe as one element of a key. Names from Kubernetes and Temporal pass unchanged.
func element(text string) string {
	if text == "" || text == "." || text == ".." {
		return "%" + text
	}
	return url.QueryEscape(text)
}
