package zstd

// Block types.
const (
	blockRaw        = 0
	blockRLE        = 1
	blockCompressed = 2
)

// Types of a block's literals section.
const (
	literalsRaw        = 0
	literalsRLE        = 1
	literalsCompressed = 2 // with the description of a Huffman code
	literalsTreeless   = 3 // with the code of an earlier block
)

// How a block gives each of its three FSE tables.
const (
	modePredefined = 0
	modeRLE        = 1
	modeCompressed = 2 // by a description
	modeRepeat     = 3 // as in an earlier block
)

// The sizes of the alphabets.
const (
	literalLengthCodes = 36
	matchLengthCodes   = 53
	offsetCodes        = 32 // code c stands for 1<<c plus c extra bits
)

// An FSE table has 1<<log states. The format calls log its accuracy.
const (
	minTableLog         = 5
	maxLiteralLengthLog = 9
	maxMatchLengthLog   = 9
	maxOffsetLog        = 8
	maxWeightLog        = 6 // of the table that compresses a Huffman code's weights

	predefinedLiteralLengthLog = 6
	predefinedMatchLengthLog   = 6
	predefinedOffsetLog        = 5
)

// maxHuffmanBits is the length of the longest code for a literal.
const maxHuffmanBits = 11

// A length is its code's baseline plus that code's number of extra bits.
var (
	literalLengthBaselines = [literalLengthCodes]uint32{
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
		16, 18, 20, 22, 24, 28, 32, 40, 48, 64, 128, 256, 512, 1024, 2048, 4096,
		8192, 16384, 32768, 65536,
	}
	literalLengthExtraBits = [literalLengthCodes]uint8{
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12,
		13, 14, 15, 16,
	}
	matchLengthBaselines = [matchLengthCodes]uint32{
		3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
		19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34,
		35, 37, 39, 41, 43, 47, 51, 59, 67, 83, 99, 131, 259, 515, 1027, 2051,
		4099, 8195, 16387, 32771, 65539,
	}
	matchLengthExtraBits = [matchLengthCodes]uint8{
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
		1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11,
		12, 13, 14, 15, 16,
	}
)

// The normalized counts of the predefined tables. A count of -1 is a symbol
// that is rarer than one state in the table, and takes one.
var (
	predefinedLiteralLengths = [...]int16{
		4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1,
		2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1,
		-1, -1, -1, -1,
	}
	predefinedMatchLengths = [...]int16{
		1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1,
		1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
		1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1,
		-1, -1, -1, -1, -1,
	}
	predefinedOffsets = [...]int16{
		1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1,
		1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
	}
)

// initialOffsets are the repeat offsets at the start of a frame.
var initialOffsets = [3]uint32{1, 4, 8}
