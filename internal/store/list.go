package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"gocloud.dev/blob"
)

const pageSize = 1000

// visitor takes one object of a listing, and returns false to end the listing.
type visitor func(key string, size int64) bool

// list visits the objects under a prefix that ends in a slash. Those directly under it come in order.
func (s *Store) list(ctx context.Context, prefix string, visit visitor) error {
	if s.address.folder != "" {
		return s.fail("list", walk(ctx, os.DirFS(s.address.folder), path.Clean(prefix), visit))
	}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		err := s.request(ctx, "list", 0, func(ctx context.Context, b *blob.Bucket) (err error) {
			page, token, err = b.ListPage(ctx, token, pageSize, &blob.ListOptions{Prefix: prefix})
			return err
		})
		if err != nil {
			return err
		}
		for _, object := range page {
			if !visit(object.Key, object.Size) {
				return nil
			}
		}
	}
	return nil
}

// walk stands in for fileblob's listing. That fails if a write ends meanwhile, takes a folder that
// it cannot read for an empty one, and loses "a-b/" when a page ends inside "a/".
func walk(ctx context.Context, folder fs.FS, root string, visit visitor) error {
	return fs.WalkDir(folder, root, func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil && !visit(key, info.Size()) {
				return fs.SkipAll
			}
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
			return ctx.Err()
		}
		return err
	})
}
