package parquetio

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

const (
	headerGuess = 1 << 10
	// maxPageBytes and maxPageValues bound what a damaged header can make us allocate.
	maxPageBytes  = 1 << 30
	maxPageValues = 1 << 26
)

// scratch is the memory that one column needs to decode pages.
type scratch struct {
	window, page, defs, reps, values []byte
	offsets                          []uint32
	indexes                          []int32
	out                              vector
	outDefs, outReps                 []byte
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// pages walks the pages of one column chunk.
type pages struct {
	*scratch
	node       *node
	chunk      *format.ColumnMetaData
	in         window
	unread     int64 // values in pages that are not loaded yet
	dictionary *vector

	// What is left of the current page.
	left               int
	pageDefs, pageReps []byte
	pageValues         pageValues
}

// next loads the next data page. Pages of a flat column that lie within the
// first *skip rows are stepped over, and taken off it.
func (p *pages) next(skip *int64) error {
	for {
		header, err := p.readHeader()
		if err != nil {
			return err
		}
		count := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
		isData := header.Type == format.DataPage || header.Type == format.DataPageV2
		if count > p.unread || count > maxPageValues {
			return corrupt("a page of column %s claims %d values", p.node.Name, count)
		}
		p.unread -= count
		size := int(header.CompressedPageSize)
		if header.Type == format.IndexPage || isData && count <= *skip && (p.node.rep == 0 || count == 0) {
			*skip -= count
			p.in.advance(size)
			continue
		}
		body, err := p.in.peek(size)
		if err != nil {
			return err
		}
		body = body[:size]
		p.in.advance(size)
		if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(body) {
			return corrupt("a page of column %s fails its checksum", p.node.Name)
		}
		if isData {
			p.left = int(count)
			err = p.loadData(header, body)
		} else {
			err = p.loadDictionary(header, body)
		}
		if err != nil {
			return corrupt("a page of column %s: %v", p.node.Name, err)
		}
		if isData {
			return nil
		}
	}
}

func (p *pages) readHeader() (*format.PageHeader, error) {
	for guess := headerGuess; ; guess *= 16 {
		data, err := p.in.peek(guess)
		if err != nil {
			return nil, err
		}
		header := new(format.PageHeader)
		length, err := unmarshal(data, header)
		if err != nil {
			if int64(len(data)) < p.in.end-p.in.pos && guess < 16<<20 {
				continue // statistics can make a header long
			}
			return nil, corrupt("a page header of column %s: %v", p.node.Name, err)
		}
		p.in.advance(length)
		stored, inflated := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
		if stored < 0 || stored > p.in.end-p.in.pos || inflated < 0 || inflated > min(maxPageBytes, max(p.chunk.TotalUncompressedSize, stored)) {
			return nil, corrupt("a page of column %s has an impossible size", p.node.Name)
		}
		return header, nil
	}
}

func (p *pages) loadDictionary(header *format.PageHeader, body []byte) error {
	data, err := decompress(p.chunk.Codec, &p.page, body, int(header.UncompressedPageSize))
	if err != nil {
		return err
	}
	count := int(header.DictionaryPageHeader.V.NumValues)
	values, err := p.decode(format.Plain, data, count)
	if err != nil {
		return err
	}
	p.dictionary = &vector{}
	p.dictionary.reset(physicalWidth(p.node.SchemaElement))
	values.take(p.dictionary, count)
	return nil
}

func (p *pages) loadData(header *format.PageHeader, body []byte) (err error) {
	var reps, defs []byte
	var encoding format.Encoding
	if v2, ok := header.DataPageHeaderV2.Get(); ok {
		levels := int(v2.RepetitionLevelsByteLength + v2.DefinitionLevelsByteLength)
		encoding, reps, defs, body = v2.Encoding, body[:v2.RepetitionLevelsByteLength], body[v2.RepetitionLevelsByteLength:levels], body[levels:]
		if (v2.IsCompressed.V || !v2.IsCompressed.Valid) && len(body) > 0 {
			if body, err = decompress(p.chunk.Codec, &p.page, body, int(header.UncompressedPageSize)-levels); err != nil {
				return err
			}
		}
	} else {
		v1 := header.DataPageHeader.V
		if body, err = decompress(p.chunk.Codec, &p.page, body, int(header.UncompressedPageSize)); err != nil {
			return err
		}
		if p.node.rep > 0 && v1.RepetitionLevelEncoding != format.RLE || p.node.def > 0 && v1.DefinitionLevelEncoding != format.RLE {
			return errOldLevels
		}
		if encoding = v1.Encoding; p.node.rep > 0 {
			reps, body = cutPrefixed(body)
		}
		if p.node.def > 0 {
			defs, body = cutPrefixed(body)
		}
	}
	if p.pageReps, err = decodeLevels(&p.reps, reps, p.node.rep, p.left); err != nil {
		return err
	}
	if p.pageDefs, err = decodeLevels(&p.defs, defs, p.node.def, p.left); err != nil {
		return err
	}
	p.pageValues, err = p.decode(encoding, body, p.present(p.left))
	return err
}

// present counts the values among the page's next n levels.
func (p *pages) present(n int) int {
	if p.node.def == 0 {
		return n
	}
	return bytes.Count(p.pageDefs[:n], []byte{p.node.def})
}

func cutPrefixed(data []byte) (field, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end:len(data)], data[end:]
}

func decodeLevels(buffer *[]byte, data []byte, highest byte, count int) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	if err := checkRuns(data, bits.Len8(highest), count); err != nil {
		return nil, err
	}
	levels, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(*buffer, data)
	if *buffer = levels; err != nil {
		return nil, err
	}
	if len(levels) < count {
		return nil, errShortPage
	}
	return levels[:count], nil
}
