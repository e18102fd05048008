// Prints what JavaScript makes of regular expressions, as JSON: [{pattern, texts, matches}].
// `matches` is null for an invalid pattern. Some are written out, and the rest come from the seed.
//
// usage: node patterns.mjs SEED COUNT

let state = Number(process.argv[2])
const below = (limit) => (state = (state * 48271) % 2147483647) % limit
const one = (list) => list[below(list.length)]
const some = (most, make) => Array.from({ length: below(most + 1) }, make).join('')
const words = (text) => text.trim().split(/\s+/)

const written = words(String.raw`
  ^[\w-.]+$ ^[.-\d]+$ ^[\u{1F600}-\u{1F64F}]+$ ^\ud83d\ude00$ ^[\ud83d\ude00]$ \ud83d \_?\ud83d ^\_?.$ ^\_?..$
  ^\d+$ ^\w+$ ^\s+$ ^\S+$ ^[^\S\n]$ \bé a\b \Ba ^.$ ^[^]$ [] a$ ^b ^$ ^\cJ$ ^[\cj\b]$ \c1 [\c1] ^\0$ \01 \101 \8 \x4 \x41 \u004
  ^\p{L}+$ ^\P{L}+$ ^\p{Lu}\p{Ll}$ ^\p{Letter}$ ^\p{gc=Nd}$ ^\p{General_Category=Decimal_Number}$ ^\p{Script=Greek}$
  ^\p{sc=Latn}+$ ^\p{scx=Hira}$ ^\p{LC}$ ^\p{Any}$ ^\p{ASCII}+$ ^\p{Assigned}$ ^\p{Cs}$ ^\p{White_Space}$ ^[^\p{L}\d]$
  ^[\P{Alphabetic}a]$ ^(\p{Extended_Pictographic}|\p{Emoji_Component})+$ ^\p{ID_Start}\p{ID_Continue}*$
  ^(?<first>.)\k<first>$ \k<late>(?<late>a) \k \k<a> (?<é$>a)\k<é$> (?<a>.)(?<a>.) (?<1>.) (?<a>.)\k \1(a) ^(a)?\1b$
  ^(?:(a)|b)*\1$ ^(a\1)+$ (?=(a+))a*b\1 (?!(a))\1b (?<=\1(a))b (?<=(a+))b\1 (?<=^a+)b (?<!a|bc)$ (?<=.)\ude00
  (?=a)* (?<=a)* ^* a** a{2,1} a{ a{1 a{,1} {1} ] } ( ) [ [b-a] (?i)a (?P<a>a) a++ (?>a) \A \Z [[:alpha:]] \
  ^(a*)*$ ^(?:a?){3}$ ^(?:|a)+b$ ^a{2}$ ^a{1,2}?b$ ^(?:ab){1,99999}$ ^a{0,4294967296}$ ^(a|ab)(c|bcd)$
`)
const texts = [
  ...['', ' ', '\n', '\r', '\t', '\v', '\b', '\0', '\x01', '\x11', '\x85', '\xa0', '\u180e', '\u2028', '\ufeff', 'a\n', 'a\nb', '\ud83d', '\ude00'],
  ...words(String.raw`a b aa ab ba aab aaba abab abcd baaabac bc A Ab 8 42 ٤٢ é aé Ω ひ ー 😀 😀😀 a-b.c - _ k k<a> x4 u004 \c1 a{ a{1 a{,1} ] } Z :]`),
]

const atoms = words(String.raw`a a a b b c . \w \W \d \s [ab] [^a] [^] [a-😀] é 😀 \ud83d \n - \_ \1 \2`)
const groups = words('( ( (?: (?: (?= (?! (?<= (?<!')
const repeats = ['', '', '', '', ...words('* + ? *? +? ?? {2} {0,2} {1,3}? {2,}')]

function term(depth) {
  if (below(7) === 0) {
    return one(words(String.raw`^ $ \b \B`))
  }
  const group = depth < 3 && below(3) === 0 ? one(groups) : ''
  return (group ? `${group}${choice(depth + 1)})` : one(atoms)) + (group.length > 2 && group !== '(?:' ? '' : one(repeats))
}

function choice(depth) {
  return some(3, () => term(depth)) + (below(4) === 0 ? `|${choice(depth)}` : '')
}

function compile(pattern) {
  for (const flags of ['uy', 'y']) {
    try {
      return new RegExp(pattern, flags)
    } catch {
      // the next flags, or none
    }
  }
  return null
}

// Each start is tried as the standard says. V8 by itself also tries the middle of a surrogate pair.
function isFound(expression, text) {
  let at = 0
  for (const character of [...(expression.unicode ? text : text.split('')), '']) {
    expression.lastIndex = at
    if (expression.test(text)) {
      return true
    }
    at += character.length
  }
  return false
}

function judged(pattern, texts) {
  const expression = compile(pattern)
  return { pattern, texts, matches: expression && texts.map((text) => isFound(expression, text)) }
}

const letters = ['a', 'a', 'a', 'b', 'b', 'c', '1', ' ', '\n', 'é', '😀', '-']
const randomTexts = () => Array.from({ length: 12 }, () => some(6, () => one(letters)))
const randomPattern = () => one([() => choice(0), () => `^(?:${choice(0)})$`, () => some(6, () => one([...'()[]{}?*^$|\\-,<>=!:abckx012']))])()
const made = Array.from({ length: Number(process.argv[3]) }, () => judged(randomPattern(), randomTexts()))
console.log(JSON.stringify([...written.map((pattern) => judged(pattern, texts)), ...made]))
