"""Requests in German and Spanish for eight of banking77's intents, model-written and -labelled."""

#: Each intent has three German requests, and then three Spanish ones.
REQUESTS = {
    "card_arrival": [
        "Meine neue Karte ist immer noch nicht angekommen.",
        "Ich warte seit zwei Wochen auf meine Karte, wo bleibt sie?",
        "Kann ich die Lieferung meiner Karte verfolgen?",
        "Todavía no me ha llegado la tarjeta nueva.",
        "Llevo diez días esperando la tarjeta, ¿dónde está?",
        "¿Hay un número de seguimiento para el envío de mi tarjeta?",
    ],
    "change_pin": [
        "Wie kann ich meine Geheimzahl ändern?",
        "Ich möchte eine neue PIN festlegen.",
        "Lässt sich die PIN am Automaten ändern?",
        "¿Cómo cambio mi número secreto?",
        "Quiero poner un PIN nuevo.",
        "¿Puedo cambiar el PIN sin ir al banco?",
    ],
    "exchange_rate": [
        "Welchen Wechselkurs verwenden Sie?",
        "Wie wird der Umrechnungskurs berechnet?",
        "Wo sehe ich die aktuellen Wechselkurse?",
        "¿Qué tipo de cambio aplican?",
        "¿Cómo se calcula la tasa de cambio?",
        "Quisiera conocer los tipos de cambio de hoy.",
    ],
    "lost_or_stolen_phone": [
        "Mein Handy wurde gestohlen, was soll ich tun?",
        "Ich habe mein Telefon im Zug verloren.",
        "Handy weg, bitte sperren Sie die App.",
        "Me han robado el móvil, ¿qué hago?",
        "He perdido el teléfono en el hotel.",
        "No encuentro mi celular y temo que alguien use la aplicación.",
    ],
    "request_refund": [
        "Ich möchte mein Geld für diesen Kauf zurück.",
        "Wie bekomme ich eine Rückerstattung?",
        "Bitte stornieren Sie den Kauf und erstatten Sie den Betrag.",
        "Quiero que me devuelvan el dinero de una compra.",
        "¿Cómo pido un reembolso?",
        "Compré algo por error y necesito la devolución.",
    ],
    "terminate_account": [
        "Ich will mein Konto schließen.",
        "Bitte löschen Sie mein Konto, ich bin unzufrieden.",
        "Wie kündige ich mein Konto?",
        "Quiero cerrar mi cuenta.",
        "Por favor, eliminen mi cuenta para siempre.",
        "¿Qué tengo que hacer para dar de baja la cuenta?",
    ],
    "transaction_charged_twice": [
        "Mir wurde derselbe Betrag zweimal abgebucht.",
        "Auf meinem Auszug steht eine Zahlung doppelt.",
        "Warum wurde ich zweimal belastet?",
        "Me han cobrado dos veces lo mismo.",
        "Veo un cargo duplicado en mi extracto.",
        "El restaurante aparece cobrado dos veces.",
    ],
    "age_limit": [
        "Wie alt muss man sein, um ein Konto zu eröffnen?",
        "Kann meine Tochter mit fünfzehn ein Konto haben?",
        "Gibt es ein Mindestalter?",
        "¿Qué edad hay que tener para abrir una cuenta?",
        "¿Pueden mis hijos tener una cuenta?",
        "¿Hay una edad mínima?",
    ],
}
