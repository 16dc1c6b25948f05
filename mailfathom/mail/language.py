"""Function words: what a query can do without, and what tells English from other languages."""

from mailfathom.mail.folding import tokens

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


def is_foreign(text: str, least: int = 1) -> bool:
    """Whether a text looks like another language than English. Its start decides."""
    words = tokens(text[:600])
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    english = sum(len(word) > 1 and word in STOP_WORDS for word in words)
    return foreign >= least and foreign > english and foreign * 12 > len(words)
