//! Random names, ids and text.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use fastrand::Rng;

const NOUNS: &str = "account address agent audit batch buffer cache cart channel client config \
    context coupon cursor digest entry error event export field filter handler header hook index \
    invoice item job ledger limit message metric order packet parser payment permission policy \
    price profile query queue record region report request result route schema server session \
    shard state stream task token tool type user value worker";

const WORDS: &str = "the the the the a a to to of of and and is is in in it that this for with \
    not so now I we be on but when then should will can need let me check first because already \
    still only instead before after each returns calls reads writes fails passes uses looks \
    update change add remove test file function line case build error denied blocked missing \
    empty wrong new existing same actually wait however otherwise since both — →";

const CODE: &[&str] = &[
    "fn @w_@w(&self, @w: &@W) -> Result<@W, Error> {",
    "    let @w = self.@w.get(\"@w_@w\").ok_or(Error::@W)?;",
    "\tif err != nil {\n\t\treturn nil, fmt.Errorf(\"@w @w: %w\", err)\n\t}",
    "    // @t",
    "export async function load@W(@w: @W, options = {}) {",
    "  const { @w, @w } = await @w.fetch@W(@w.id, @n);",
    "import { @W } from './@w/@w';",
    "    def test_@w_@w(self):\n        assert @w.@w_count == @n",
    "  \"@w\": { \"type\": \"@w\", \"id\": @n },",
    "@f:@n:    return @w.@w(@w, @n)",
    "test @w::@w_@w ... ok",
    "  ✓ @t (@n ms)",
    "-rw-r--r--  1 dev dev  @n Dec  3 09:41 @w_@w.json",
    "@h @t",
    "    }\n",
    "   @n→    match @w.split_once('\\n') {",
];

/// Shorthands on the random number generator.
pub(crate) trait Draw {
    fn chance(&mut self, share: f64) -> bool;
    fn pick<T: Copy>(&mut self, items: &[T]) -> T;
    fn weighted<'a, T>(&mut self, items: &'a [T], weight: impl Fn(&T) -> u32) -> &'a T;
    /// An id of the API's kind, such as `toolu_01…`.
    fn id(&mut self, prefix: &str) -> String;
    fn uuid(&mut self) -> String;
    /// Replaces `@w` with a noun, `@W` with a type, `@t` with a few words, `@n` with a number, `@h`
    /// with a hash, `@f` with a file and `@b` with lines of code. Other letters are looked up in
    /// `given`.
    fn expand(&mut self, template: &str, given: &[(char, &str)]) -> String;
}

impl Draw for Rng {
    fn chance(&mut self, share: f64) -> bool {
        self.f64() < share
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        // `usize` draws differ between 32-bit and 64-bit machines.
        items[self.u32(..items.len() as u32) as usize]
    }

    fn weighted<'a, T>(&mut self, items: &'a [T], weight: impl Fn(&T) -> u32) -> &'a T {
        let mut left = i64::from(self.u32(..items.iter().map(&weight).sum::<u32>()));
        let passed = |item: &&T| {
            left -= i64::from(weight(item));
            left < 0
        };
        items.iter().find(passed).expect("the draw is below the total")
    }

    fn id(&mut self, prefix: &str) -> String {
        let mut id = format!("{prefix}_01");
        id.extend((0..22).map(|_| self.alphanumeric()));
        id
    }

    fn uuid(&mut self) -> String {
        let (time, node) = (self.u32(..), self.u64(..1 << 48));
        format!(
            "{time:08x}-{:04x}-4{:03x}-{:04x}-{node:012x}",
            self.u16(..),
            self.u16(..0x1000),
            self.u16(0x8000..0xc000)
        )
    }

    fn expand(&mut self, template: &str, given: &[(char, &str)]) -> String {
        static LISTS: LazyLock<[Vec<&str>; 2]> =
            LazyLock::new(|| [NOUNS, WORDS].map(|list| list.split_whitespace().collect()));
        let [nouns, words] = &*LISTS;
        let mut pieces = template.split('@');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let mut rest = piece.chars();
            match rest.next().expect("a letter follows @") {
                'w' => text += self.pick(nouns),
                'W' => {
                    let (initial, others) = self.pick(nouns).split_at(1);
                    text += &(initial.to_uppercase() + others);
                }
                't' => {
                    for _ in 0..self.u8(3..9) {
                        text.extend([self.pick(words), " "]);
                    }
                    text += self.pick(nouns);
                }
                'n' => text += &self.u32(1..900).to_string(),
                'h' => text += &format!("{:07x}", self.u32(..1 << 28)),
                'f' => {
                    let file = self.pick(&[
                        "src/@w/@w.rs",
                        "src/@w/@W@W.ts",
                        "tests/test_@w_@w.py",
                        "pkg/@w/@w.go",
                    ]);
                    text += &self.expand(file, &[]);
                }
                'b' => {
                    for _ in 0..self.u8(2..30) {
                        let line = self.pick(CODE);
                        text.extend([&self.expand(line, &[]), "\n"]);
                    }
                }
                letter => {
                    text +=
                        given.iter().find(|(name, _)| *name == letter).expect("a known letter").1
                }
            }
            text += rest.as_str();
        }
        text
    }
}

/// The inside of a JSON string that holds `text`.
pub(crate) fn escape(text: &str) -> String {
    let quoted = serde_json::to_string(text).expect("a string is valid JSON");
    quoted[1..quoted.len() - 1].to_owned()
}

/// Long text is cut from a stock that is escaped once, which is what makes the generator fast.
#[derive(Clone, Copy)]
pub(crate) enum Text {
    Prose,
    Code,
    Base64,
}

/// Well past the window of gzip, so that archives do not shrink more than real ones.
const STOCK_BYTES: usize = 1 << 19;

static STOCKS: LazyLock<[String; 3]> = LazyLock::new(|| {
    let rng = &mut Rng::with_seed(0);
    let prose =
        ["@t, @t. ", "@t. ", "@t `@w_@w` @t.\n\n", "@t \"@w\": @t. ", "@t:\n- **@W** in `@f`\n"];
    let mut stock = |templates: &[&str]| {
        let mut text = String::new();
        while text.len() < STOCK_BYTES {
            let template = rng.pick(templates);
            text += &escape(&rng.expand(template, &[]));
        }
        text
    };
    [stock(&prose), stock(&["@b"]), (0..STOCK_BYTES).map(|_| rng.alphanumeric()).collect()]
});

impl Text {
    /// Escaped text whose length is log-normal, like that of real outputs.
    pub(crate) fn around(self, rng: &mut Rng, median: f64) -> String {
        let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
        self.of_length(rng, (median * (1.45 * normal.min(3.3)).exp()) as usize)
    }

    /// Escaped text of `length` bytes, or a word more.
    pub(crate) fn of_length(self, rng: &mut Rng, length: usize) -> String {
        let stock = &STOCKS[self as usize];
        // A cut at a space splits no escape and no character.
        let cut = |at: usize| match self {
            Text::Base64 => at,
            _ => memchr::memchr(b' ', &stock.as_bytes()[at..])
                .map_or(stock.len(), |distance| at + distance),
        };
        let mut text = String::with_capacity(length + 64);
        while text.len() < length {
            let start = cut(rng.u32(..STOCK_BYTES as u32) as usize);
            text += &stock[start..cut(stock.len().min(start + length - text.len()))];
        }
        text
    }
}
