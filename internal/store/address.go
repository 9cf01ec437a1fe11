package store

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// folderMode keeps logs, which may hold anything, from other users of the machine.
const folderMode = 0o750

// address is a store's URL in the forms that are needed.
type address struct {
	// driver is for gocloud, and may hold credentials.
	driver *url.URL
	// public has no parameters and no trailing slash.
	public string
	// folder is set for file:// alone.
	folder string
}

// parseAddress never quotes its input, which may hold credentials in any part if it is malformed.
func parseAddress(raw string) (address, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Opaque != "" {
		return address{}, errors.New("it is malformed; write it like file:///var/lib/runtender or s3://bucket/prefix")
	}
	if u.User != nil || u.Scheme != "file" && strings.Contains(u.Path, "@") {
		return address{}, errors.New("it holds a user or password; give credentials in the environment, as for the cloud's own tools")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return address{}, errors.New("its parameters are malformed")
	}
	location := path.Join("/", u.Path, query.Get("prefix"))
	query.Del("prefix")
	switch u.Scheme {
	case "file":
		return folderAddress(u.Host, location, query)
	case "s3", "gs", "azblob":
		return bucketAddress(u.Scheme, u.Host, location, query)
	}
	return address{}, errors.New("it must start with file://, s3://, gs:// or azblob://")
}

func folderAddress(host, location string, query url.Values) (address, error) {
	folder := filepath.FromSlash(location)
	switch {
	case host == ".":
		folder = "." + folder
	case host != "" && host != "localhost":
		return address{}, errors.New("a folder takes three slashes, as in file:///var/lib/runtender, or a dot, as in file://./store")
	case filepath.VolumeName(folder[1:]) != "":
		folder = folder[1:]
	}
	folder, err := filepath.Abs(folder)
	if err != nil {
		return address{}, fmt.Errorf("find the folder: %w", err)
	}
	u := &url.URL{Scheme: "file", Path: path.Join("/", filepath.ToSlash(folder))}
	public := strings.TrimSuffix(u.String(), "/")
	query.Set("no_tmp_dir", "true") // a rename cannot cross file systems
	query.Set("metadata", "skip")
	if !query.Has("dir_file_mode") {
		query.Set("dir_file_mode", fmt.Sprintf("%#o", folderMode))
	}
	u.RawQuery = query.Encode()
	return address{driver: u, public: public, folder: folder}, nil
}

func bucketAddress(scheme, bucket, location string, query url.Values) (address, error) {
	if bucket == "" {
		return address{}, fmt.Errorf("it names no bucket; write it like %s://bucket/prefix", scheme)
	}
	if scheme == "s3" && !query.Has("response_checksum_validation") {
		// Or else the client prints a line for each answer of a server that sends no checksum.
		query.Set("response_checksum_validation", "when_required")
	}
	public := url.URL{Scheme: scheme, Host: bucket}
	if location != "/" {
		public.Path = location
		query.Set("prefix", location[1:]+"/") // gocloud would ignore the path
	}
	return address{driver: &url.URL{Scheme: scheme, Host: bucket, RawQuery: query.Encode()}, public: public.String()}, nil
}

// credentials matches the parts of a URL that can hold one: the user and the parameters.
var credentials = regexp.MustCompile(`(://)[^/\s"]*@|\?[^\s"]*[^\s":]`)

// redacted is a driver's error, less the credentials in any URL that it quotes.
type redacted struct{ error }

func (r redacted) Error() string { return credentials.ReplaceAllString(r.error.Error(), "$1") }
func (r redacted) Unwrap() error { return r.error }
