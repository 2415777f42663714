package parquetio

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go/format"
)

// parquet-go's decoders allocate for as many values as their input claims,
// which a few damaged bytes can make gigabytes. These checks come first, and
// leave all other damage to the decoders.

var errLongPage = errors.New("more values than its header says")

// padding is how many values a writer may add to fill its last run.
const padding = 4096

// checkClaims checks the values of a page that has count of them.
func checkClaims(encoding format.Encoding, data []byte, count int) error {
	switch {
	case len(data) == 0:
	case encoding == format.RLEDictionary || encoding == format.PlainDictionary: //nolint:staticcheck // Java still writes it
		return checkRuns(data[1:], int(data[0]), count)
	case encoding == format.RLE && len(data) >= 4:
		return checkRuns(data[4:], 1, count)
	case encoding == format.DeltaBinaryPacked || encoding == format.DeltaLengthByteArray:
		_, err := checkDeltas(data, count)
		return err
	case encoding == format.DeltaByteArray:
		suffixes, err := checkDeltas(data, count)
		if err == nil {
			_, err = checkDeltas(suffixes, count)
		}
		return err
	}
	return nil
}

// checkRuns adds up the run-length and bit-packed runs of values of some bits each.
func checkRuns(data []byte, bits, count int) error {
	for left := uint64(count + padding); len(data) > 0; {
		header := takeVarint(&data)
		values, size := min(header>>1, left+1), uint64(bits+7)/8
		if header&1 == 1 {
			values, size = 8*values, values*uint64(bits)
		}
		if values > left {
			return errLongPage
		}
		if left -= values; values > 0 {
			data = data[min(size, uint64(len(data))):]
		}
	}
	return nil
}

// checkDeltas checks a stream of delta-coded integers, and returns what follows it.
func checkDeltas(data []byte, count int) (rest []byte, _ error) {
	block, parts, left, _ := takeVarint(&data), takeVarint(&data), takeVarint(&data), takeVarint(&data)
	if left > uint64(count+padding) {
		return nil, errLongPage
	}
	if parts == 0 || parts > block {
		return nil, nil
	}
	// The first value is in the header.
	for left -= min(left, 1); left > 0 && len(data) > 0; {
		takeVarint(&data)
		widths := data[:min(parts, uint64(len(data)))]
		data = data[len(widths):]
		for _, bits := range widths {
			if left > 0 {
				data = data[min(block/parts*uint64(bits)/8, uint64(len(data))):]
				left -= min(left, block/parts)
			}
		}
	}
	return data, nil
}

// takeVarint takes all the data where there is no whole number.
func takeVarint(data *[]byte) uint64 {
	value, n := binary.Uvarint(*data)
	if n <= 0 {
		n = len(*data)
	}
	*data = (*data)[n:]
	return value
}
