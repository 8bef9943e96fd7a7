# Publication status in a plain table, in English, German, French and Spanish. Case, spaces and punctuation do not count.
columns:
  # A true value publishes the item.
  positive: >-
    status product_status item_status article_status listing_status publication_status publish_status post_status state
    published is_published publish active is_active enabled is_enabled visible is_visible visibility
    visibility_in_catalog catalog_visibility online is_online product_online live is_live
    artikelstatus produktstatus veröffentlicht aktiv aktiviert sichtbar sichtbarkeit freigegeben
    statut état publié actif activé en_ligne visibilité estado publicado activo habilitado visibilidad
  # A true value, or a date, unpublishes it.
  negative: >-
    archived is_archived archived_at hidden is_hidden disabled is_disabled inactive is_inactive draft is_draft
    deleted is_deleted deleted_at unpublished archiviert versteckt ausgeblendet deaktiviert inaktiv entwurf gelöscht
    archivé masqué désactivé inactif brouillon supprimé archivado oculto desactivado inactivo borrador eliminado
values:
  published: >-
    active published publish enabled visible live online public catalog search catalog_search
    aktiv aktiviert veröffentlicht sichtbar freigegeben actif activé publié publiée en_ligne
    activo activa activado publicado publicada habilitado
  unpublished: >-
    draft archived archive disabled hidden inactive unpublished unlisted private pending pending_review future
    scheduled trash deleted removed offline invisible deactivated not_active not_published not_visible
    entwurf archiviert deaktiviert versteckt ausgeblendet inaktiv unveröffentlicht unsichtbar gelöscht gesperrt privat
    nicht_aktiv nicht_sichtbar nicht_veröffentlicht brouillon archivé archivée désactivé désactivée masqué masquée
    caché inactif privé supprimé non_publié hors_ligne borrador archivado archivada desactivado desactivada
    deshabilitado oculto oculta inactivo inactiva privado eliminado no_publicado
  "true": yes y true t x ja j wahr oui vrai sí verdadero
  "false": no n false f nein falsch non faux falso
