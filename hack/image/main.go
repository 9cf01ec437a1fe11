// Image packs the runtender binary as a container image, without Docker.
// The result matches deploy/Dockerfile's, in the archive format of "docker save".
package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
)

const certificatesPath = "etc/ssl/certs/ca-certificates.crt"

func main() {
	log.SetFlags(0)
	binary := flag.String("binary", "", "the static Linux binary to pack")
	arch := flag.String("arch", "amd64", "its architecture")
	name := flag.String("name", "runtender:dev", "the image's name and tag")
	certificates := flag.String("certificates", "/"+certificatesPath, "the certificate authorities that the image trusts")
	output := flag.String("output", "image.tar", "the archive to write")
	flag.Parse()

	if err := write(*output, *name, *arch, *binary, *certificates); err != nil {
		log.Fatal(err)
	}
	log.Printf("wrote %s to %s", *name, *output)
}

func write(output, name, arch, binaryPath, certificatesFile string) error {
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return fmt.Errorf("reading the binary: %w", err)
	}
	certificates, err := os.ReadFile(certificatesFile)
	if err != nil {
		return fmt.Errorf("reading the certificate authorities: %w", err)
	}
	image, err := build(name, arch, binary, certificates)
	if err != nil {
		return fmt.Errorf("packing the image: %w", err)
	}
	return os.WriteFile(output, image, 0o644)
}

// build returns an image of one layer. It holds no time, so the same input gives the same bytes.
func build(name, arch string, binary, certificates []byte) ([]byte, error) {
	layer, err := archive(
		entry{"etc/", 0o755, nil},
		entry{"etc/passwd", 0o644, []byte("runtender:x:65532:65532::/tmp:/sbin/nologin\n")},
		entry{"etc/ssl/", 0o755, nil},
		entry{"etc/ssl/certs/", 0o755, nil},
		entry{certificatesPath, 0o644, certificates},
		entry{"runtender", 0o755, binary},
		entry{"tmp/", 0o1777, nil},
	)
	if err != nil {
		return nil, err
	}

	type object = map[string]any
	config, configErr := json.Marshal(object{
		"os":           "linux",
		"architecture": arch,
		"config":       object{"User": "65532:65532", "Entrypoint": []string{"/runtender"}, "Cmd": []string{"worker"}},
		"rootfs":       object{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	manifest, manifestErr := json.Marshal([]object{
		{"RepoTags": []string{name}, "Config": "config.json", "Layers": []string{"layer.tar"}},
	})
	if err := errors.Join(configErr, manifestErr); err != nil {
		return nil, err
	}
	return archive(entry{"manifest.json", 0o644, manifest}, entry{"config.json", 0o644, config}, entry{"layer.tar", 0o644, layer})
}

// An entry is a file, or a folder if its name ends in a slash.
type entry struct {
	name    string
	mode    int64
	content []byte
}

func archive(entries ...entry) ([]byte, error) {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, e := range entries {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: e.mode, Size: int64(len(e.content))}
		if strings.HasSuffix(e.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(e.content); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}
