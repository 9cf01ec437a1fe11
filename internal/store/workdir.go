package store

import (
	"context"
	"io"
	"strings"

	"gocloud.dev/blob"
)

func workdirKey(digest string) string {
	return "workdirs/" + element(strings.TrimPrefix(digest, "sha256:")) + ".tar.gz"
}

// PutWorkdir stores the archive of a folder. It does so even if that is there, so that a bucket's lifecycle rule counts from its latest use.
func (s *Store) PutWorkdir(ctx context.Context, digest string, archive []byte) error {
	return s.putAs(ctx, "application/gzip", workdirKey(digest), archive)
}

// FindWorkdir returns nil if the store has an archive, and [ErrNotFound] if it does not.
func (s *Store) FindWorkdir(ctx context.Context, digest string) error {
	return s.find(ctx, workdirKey(digest))
}

// OpenWorkdir starts to read an archive. Only ctx bounds the reading.
func (s *Store) OpenWorkdir(ctx context.Context, digest string) (io.ReadCloser, error) {
	return request(ctx, s, "read from", 0, func(_ context.Context, b *blob.Bucket) (io.ReadCloser, error) {
		r, err := b.NewReader(ctx, workdirKey(digest), nil)
		if err != nil {
			return nil, orNotFound(workdirKey(digest), err)
		}
		return r, nil
	})
}
