"""Tells what a folder is for by its name, for sources that do not say."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from mailfathom.mail.folding import tokens
from mailfathom.sources.source import Folder

_NAMES = {
    "Inbox": "inbox, posteingang, boîte de réception, bandeja de entrada, recibidos, posta in"
    " arrivo,"
    " caixa de entrada, postvak in, inkorg, inkorgen, indbakke, innboks, saapuneet, odebrane,"
    " входящие, 收件箱, 受信トレイ, 受信箱",
    "Sent": "sent, sent items, sent mail, sent messages, gesendet, gesendete elemente,"
    " gesendete objekte, envoyés, éléments envoyés, messages envoyés, enviados, enviadas,"
    " elementos enviados, itens enviados, posta inviata, inviati, verzonden, verzonden items,"
    " verzonden berichten, skickat, sendt, sendt post, lähetetyt, wysłane, отправленные, 已发送,"
    " 已发邮件, 送信済み, 送信済みメール, 送信済みアイテム",
    "Drafts": "drafts, draft, entwürfe, entwurf, brouillons, borradores, bozze, rascunhos,"
    " concepten,"
    " utkast, kladder, luonnokset, wersje robocze, черновики, 草稿, 草稿箱, 下書き",
    "Junk": "junk, spam, junk mail, junk email, junk e-mail, bulk mail, spamverdacht, indésirables,"
    " courrier indésirable, pourriel, correo no deseado, posta indesiderata, lixo eletrônico,"
    " ongewenste e-mail, skräppost, uønsket mail, søppelpost, roskaposti,"
    " спам, 垃圾邮件, 迷惑メール",
    "Trash": "trash, bin, deleted, deleted items, deleted messages, papierkorb, gelöschte elemente,"
    " gelöschte objekte, corbeille, éléments supprimés, papelera, elementos eliminados, cestino,"
    " posta eliminata, lixeira, itens excluídos, prullenbak, verwijderde items, papperskorg,"
    " papirkurv, roskakori, kosz, корзина, удаленные, 已删除, 已删除邮件, ゴミ箱",
    "Archive": "archive, archives, archived, archiv, archiviert, archivés, archivo, archivados,"
    " archivio, arquivo, archief, arkiv, arkisto, archiwum, архив, 归档, アーカイブ",
    "All": "all mail, all mail including spam and trash, alle nachrichten, tous les messages,"
    " todos,"
    " tutti i messaggi, todos os e-mails, alle e-mail, вся почта, 所有邮件, すべてのメール",
    "Flagged": "flagged, starred, markiert, suivis, messages suivis, destacados, speciali,"
    " com estrela, met ster, помеченные, 已加星标, スター付き",
    "Important": "important, wichtig, importants, importante, importantes, importanti, belangrijk,"
    " важное, 重要",
    "Outbox": "outbox, unsent messages, postausgang, boîte d'envoi, bandeja de salida,"
    " posta in uscita, caixa de saída, postvak uit, исходящие, 发件箱, 送信トレイ",
}
ROLES = tuple(_NAMES)
_BY_NAME = {
    tuple(tokens(name)): role for role, names in _NAMES.items() for name in names.split(",")
}


def role_named(name: str) -> str:
    return _BY_NAME.get(tuple(tokens(name)), "")


def with_roles(paths: Iterable[str], declared: dict[str, str] | None = None) -> dict[str, Folder]:
    """Names count at the top of an account: "Work/Sent" beside "Work/Inbox", not "Ideas/Spam"."""
    # A level above may be no folder of its own, and still has a role to pass down.
    levels = {level for path in paths for level in accumulate(path.split("/"), "{}/{}".format)}
    named = {path: role_named(path.rpartition("/")[2]) for path in sorted(levels)}
    siblings: dict[str, set[str]] = defaultdict(set)
    for path, role in named.items():
        siblings[path.rpartition("/")[0]].add(role)
    folders: dict[str, Folder] = {}
    for path, role in named.items():
        parent = path.rpartition("/")[0]
        at_top = parent.upper() in ("", "INBOX") or parent.endswith("]")
        if not (at_top or role == "Inbox" or siblings[parent] & {"Inbox", "Sent"}):
            role = ""
        if declared:  # the source's word goes first, and a role that it gives is taken
            role = declared.get(path) or (
                "" if role in declared.values() and role != "Junk" else role
            )
        above = folders[parent].role if parent in folders else ""
        if above in ("Junk", "Trash") or (above in ("Sent", "Archive") and not role):
            role = above
        folders[path] = Folder(path, role)
    return folders
