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

// page is a part of a listing. next is empty after the last.
type page struct {
	objects []*blob.ListObject
	next    []byte
}

// list visits the objects under a prefix that ends in a slash. Those directly under it come in order.
func (s *Store) list(ctx context.Context, prefix string, visit visitor) error {
	return s.listObjects(ctx, prefix, func(object *blob.ListObject) bool { return visit(object.Key, object.Size) })
}

func (s *Store) listObjects(ctx context.Context, prefix string, visit func(*blob.ListObject) bool) error {
	for token := blob.FirstPageToken; len(token) > 0; {
		p, err := s.page(ctx, prefix, token)
		if err != nil {
			return err
		}
		for _, object := range p.objects {
			if !visit(object) {
				return nil
			}
		}
		token = p.next
	}
	return nil
}

func (s *Store) page(ctx context.Context, prefix string, token []byte) (page, error) {
	if s.address.folder != "" {
		p, err := bounded(ctx, 0, func(ctx context.Context) (page, error) {
			return walk(ctx, os.DirFS(s.address.folder), path.Clean(prefix))
		})
		return p, s.fail("list", err)
	}
	return request(ctx, s, "list", 0, func(ctx context.Context, b *blob.Bucket) (page, error) {
		objects, next, err := b.ListPage(ctx, token, pageSize, &blob.ListOptions{Prefix: prefix})
		return page{objects, next}, err
	})
}

// walk stands in for fileblob's listing. That fails if a write ends meanwhile, takes a folder that
// it cannot read for an empty one, and loses "a-b/" when a page ends inside "a/".
func walk(ctx context.Context, folder fs.FS, root string) (page, error) {
	var all page
	err := fs.WalkDir(folder, root, func(key string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				all.objects = append(all.objects, &blob.ListObject{Key: key, Size: info.Size(), ModTime: info.ModTime()})
			}
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
			return ctx.Err()
		}
		return err
	})
	return all, err
}
