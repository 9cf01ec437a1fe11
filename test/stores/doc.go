// Package stores tests the store against fake-gcs-server and Azurite, which make test-stores installs.
package stores
