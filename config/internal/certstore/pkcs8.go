package certstore

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

var (
	errDamagedKey = errors.New("its encrypted key is damaged")
	// oidSHA1And3DES is OpenSSL's PBE-SHA1-3DES. Keys made for Kafka often use
	// it, as older JDKs cannot read the default scheme.
	oidSHA1And3DES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}
)

// decryptPKCS8 reads an ENCRYPTED PRIVATE KEY.
func decryptPKCS8(der []byte, password string) (key crypto.PrivateKey, err error) {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil {
		return nil, errDamagedKey
	}
	if info.Algorithm.Algorithm.Equal(oidSHA1And3DES) {
		return decryptSHA1And3DES(info.Algorithm.Parameters.FullBytes, info.Data, password)
	}
	defer func() {
		if recover() != nil { // the library does not check the lengths of the IV and the data
			key, err = nil, errDamagedKey
		}
	}()
	key, err = pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	switch {
	case err == nil:
		return key, nil
	case strings.Contains(err.Error(), "incorrect password"):
		return nil, errKeyPassword
	}
	return nil, fmt.Errorf("%w; encrypt the key anew with `openssl pkcs8 -topk8 -v2 aes256`", err)
}

func decryptSHA1And3DES(parameters, data []byte, password string) (crypto.PrivateKey, error) {
	var p struct {
		Salt       []byte
		Iterations int
	}
	const mostIterations = 5_000_000 // Java's limit
	if _, err := asn1.Unmarshal(parameters, &p); err != nil || len(p.Salt) == 0 || p.Iterations > mostIterations || len(data)%des.BlockSize != 0 {
		return nil, errDamagedKey
	}
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(derive(forKey, password, p.Salt, p.Iterations, 3*des.BlockSize))
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(block, derive(forIV, password, p.Salt, p.Iterations, des.BlockSize)).CryptBlocks(plain, data)
	key, err := parseKey(plain) // it stops at the key's end, before the padding
	if err != nil {
		return nil, errKeyPassword
	}
	return key, nil
}

// derive is the key derivation of RFC 7292, appendix B.2, with SHA-1. The PKCS12
// library has it too, but not for a key outside a store.
func derive(purpose byte, password string, salt []byte, iterations, size int) []byte {
	const v = sha1.BlockSize
	fill := func(b []byte) []byte { // repeats b up to a multiple of v bytes
		n := (len(b) + v - 1) / v * v
		return bytes.Repeat(b, n/len(b)+1)[:n]
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fill(salt), fill(wide))
	var out []byte
	for len(out) < size {
		sum := sha1.Sum(slices.Concat(fill([]byte{purpose}), input))
		for range iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		out = append(out, sum[:]...)
		// Add the sum and 1 to each block of the input, as big-endian numbers.
		addend := fill(sum[:])
		for block := range slices.Chunk(input, v) {
			carry := 1
			for i := v - 1; i >= 0; i-- {
				carry += int(block[i]) + int(addend[i])
				block[i] = byte(carry)
				carry >>= 8
			}
		}
	}
	return out[:size]
}
