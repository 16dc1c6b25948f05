"""Function words: what a query can do without, and what tells English from other languages."""

from mailfathom.text.words import tokens

STOP_WORDS = frozenset(
    "a about after all also am an and any are as at be been before being but by can could d did do"
    " does doing for from had has have he her here him his how i if in into is it its ll m me my"
    " of on or our re s shall she should so some t than that the their them then there these"
    " they this those to ve was we were what when where which who whom whose why will with would"
    " you your".split()
)
# Frequent in the main European languages, without their accents, and rare in English.
_FOREIGN = frozenset(
    "aber auch auf aus bitte das dem der ein eine fur ich ist mit nicht sie und von wir zu"
    " au avec dans des du est et je la le les nous pas pour que qui sur une vous"
    " como con de del el en es esta las los para pero por se un una y"
    " che della di il non sono da em nao os um uma voce een het ik niet van voor"
    " att det jag jeg och og pa som ei ja etta jest nie sie na ze".split()
)
# These also stand in the names of people and places, in any language.
_NAME_PARTICLES = frozenset("da de del della der des di du el la las le les los van von y".split())


def is_foreign(text: str) -> bool:
    """Tell whether a text looks like another language than English. Its start decides."""
    return _looks_foreign(tokens(text[:600]), least=1)


def is_foreign_query(text: str) -> bool:
    """Tell whether a few words are surely not English, which "van der Berg invoice" is."""
    return _looks_foreign([word for word in tokens(text) if word not in _NAME_PARTICLES], least=2)


def _looks_foreign(words: list[str], least: int) -> bool:
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    english = sum(len(word) > 1 and word in STOP_WORDS for word in words)
    has_only_names = _NAME_PARTICLES.issuperset(_FOREIGN.intersection(words))
    if english and has_only_names and all(word.isascii() for word in words):
        return foreign > 2 * english
    return foreign >= least and foreign > english and foreign * 12 > len(words)
